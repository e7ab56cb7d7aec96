"""Whether any Makefile, justfile, package.json or pyproject.toml of a tree defines a name."""

import json
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Any

from beacon_index.checkout.citations.forms import Citation
from beacon_index.checkout.citations.tree import Tree, UnsureError


def is_defined(tree: Tree, target: Citation) -> bool:
    names, defines = _MANIFESTS[target.kind]
    manifest = re.compile(rf"(?i)(?:^|/)(?:{names})$")
    unreadable = []

    def is_in(paths: Iterable[str]) -> bool:
        for path in filter(manifest.search, paths):
            try:
                if defines(tree.text(path), target.name):
                    return True
            except (ValueError, RecursionError, UnsureError):
                unreadable.append(path)
        return False

    at_root = (entry.name for entry in tree.root.iterdir())
    if is_in(at_root) or is_in(tree.nearby) or is_in(tree.files):
        return True
    unreadable += [path for path, tag in tree.files.items() if tag == "S" and manifest.search(path)]
    if unreadable:
        raise UnsureError(f"{unreadable[0]} cannot be read")
    return False


def _in_makefile(text: str, name: str) -> bool:
    lines = [line.partition("#")[0] for line in text.replace("\\\n", " ").splitlines()]
    rules = (re.match(r"(?!\t)([^:=]+):(?!:*=)", line) for line in lines)
    targets = [target for rule in rules if rule for target in rule[1].rstrip("&").split()]
    if any(fnmatchcase(name, target.replace("%", "*")) for target in targets):
        return True
    # Make is never run, so a rule for `$(SERVICES)` stands for each word that a variable holds.
    values = (line.partition("=")[2].split() for line in lines if not line.startswith("\t"))
    return any("$" in target for target in targets) and any(name in words for words in values)


def _in_justfile(text: str, name: str) -> bool:
    name = re.escape(name)
    recipe = rf"@?{name}(?:[ \t][^\n]*?)?:(?!=)"
    return bool(re.search(rf"(?m)^(?:{recipe}|(?:alias|mod\??)[ \t]+{name}(?![\w-]))", text))


def _in_package(text: str, name: str) -> bool:
    return _is_script(json.loads(text or "{}"), name, depth=1)


def _in_pyproject(text: str, name: str) -> bool:
    import tomllib

    return _is_script(tomllib.loads(text), name, depth=5)


def _is_script(table: Any, name: str, depth: int) -> bool:
    if not depth or not isinstance(table, dict):
        return False
    return any(
        name in inner
        if key in ("scripts", "gui-scripts", "tasks")
        else _is_script(inner, name, depth - 1)
        for key, inner in table.items()
        if isinstance(inner, dict)
    )


_MANIFESTS: dict[str, tuple[str, Callable[[str, str], bool]]] = {
    "make": (r"(?:gnu)?makefile(?:\.\w+)?|[^/]+\.(?:mk|make?)", _in_makefile),
    "just": (r"\.?justfile|[^/]+\.just", _in_justfile),
    "package": (r"package\.json", _in_package),
    "python": (r"pyproject\.toml|pixi\.toml", _in_pyproject),
}
