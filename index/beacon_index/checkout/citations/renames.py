"""Where a file or folder went. Asked only of one that is missing, since it takes git."""

from posixpath import basename, splitext

from beacon_index.checkout.citations.tree import GENERATED, Tree, UnsureError

_MOST_RENAMES = 8
_MOST_COMPARED = 200
_CHANGES = ("-M", "--name-status", "-z", "--no-ext-diff", "--no-textconv")
_LAST_COMMIT = ("log", "-1", "--format=", "--full-diff", "--no-show-signature", "--no-follow")


def whereabouts(tree: Tree, path: str) -> str | None:
    """Its path now, or None if it is gone."""
    for _ in range(_MOST_RENAMES):
        if tree.has(path):
            return path
        if (successor := _successor(tree, path)) is None:
            return None
        path = successor
    return None


def _successor(tree: Tree, path: str) -> str | None:
    if _submodules(tree, path):
        raise UnsureError(f"{path} is in a submodule")
    listed = {one: tag for one, tag in tree.files.items() if _is_within(one, path)}
    if "S" in listed.values():
        raise UnsureError(f"{path} is outside the sparse checkout")
    if listed:
        return _unstaged(tree, path, "")
    committed = _changes(tree.git(*_LAST_COMMIT, *_CHANGES, "--", path), path)
    if committed is not None and (not committed or tree.has(committed)):
        return committed or None
    staged = _changes(tree.git("diff-index", "--cached", *_CHANGES, "HEAD"), path)
    if staged is not None:
        return staged or _unstaged(tree, path, "HEAD")
    # Without a history, as in a shallow clone or a plain folder, only the name is left to go by.
    if not committed and (namesake := _namesake(path, [*filter(_is_source, tree.files)])):
        raise UnsureError(f"it may have moved to {namesake}")
    return committed


def _submodules(tree: Tree, path: str) -> list[str]:
    """Git lists a submodule as it does a file, and a fresh clone has it as an empty folder."""
    above = (path[:end] for end, letter in enumerate(path) if letter == "/")
    return [one for one in above if one in tree.files and (tree.root / one).is_dir()]


def _changes(report: str | None, path: str) -> str | None:
    """The new name of `path` in a git diff, "" if it was deleted, or None if untouched."""
    fields, added, is_deleted = iter((report or "").strip("\n\0").split("\0")), [], False
    for status in fields:
        old = next(fields, "")
        new = next(fields, "") if status.startswith(("R", "C")) else old
        if status.startswith("R") and _is_within(old, path):
            return new.removesuffix(old[len(path) :])
        is_deleted |= status == "D" and _is_within(old, path)
        added += [new] * (status == "A")
    return _namesake(path, added) or "" if is_deleted else None


def _unstaged(tree: Tree, path: str, commit: str) -> str | None:
    """The new file that has its name, or most of its lines."""
    new = [one for one, tag in tree.files.items() if tag == "?" and _is_source(one)]
    if not new or (namesake := _namesake(path, new)):
        return namesake if new else None
    first = next((one for one in tree.files if _is_within(one, path)), path)
    before = _lines(tree.git("cat-file", "blob", f"{commit}:./{first}") or "")
    new.sort(key=lambda one: splitext(one)[1] != splitext(first)[1])
    for one in new[:_MOST_COMPARED]:
        try:
            after = _lines(tree.text(one))
        except UnsureError:
            continue
        if 2 * len(before & after) > max(len(before), len(after)):
            return one.removesuffix(first[len(path) :])
    tree.check_time()
    return None


def _namesake(path: str, files: list[str]) -> str | None:
    name = f"/{basename(path)}/"
    found = (f"/{one}/".partition(name) for one in files)
    return next(((above + name).strip("/") for above, is_in, _ in found if is_in), None)


def _is_source(path: str) -> bool:
    return GENERATED.isdisjoint(path.split("/")[:-1])


def _is_within(one: str, path: str) -> bool:
    return one == path or one.startswith(f"{path}/")


def _lines(text: str) -> set[str]:
    return {line for line in map(str.strip, text.splitlines()) if line and line[:2] != "#!"}
