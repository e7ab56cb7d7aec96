"""What a folder's path tells by itself, on whichever machine it is. A hook imports this."""

import re
from functools import lru_cache
from typing import NamedTuple


class Rewrite(NamedTuple):
    name: str
    hint: str
    """The path must hold this, which saves a hook from compiling every pattern."""
    pattern: str
    replacement: str
    example: tuple[str, str]
    counterexample: str


SPELLINGS = (
    Rewrite("long Windows path", "//?/", r"^//\?/", "", ("//?/c:/shop", "c:/shop"), "/a//?/b"),
    Rewrite(
        "WSL, seen from Windows",
        "//wsl",
        r"^//wsl(?:\$|\.localhost)/[^/]+",
        "",
        ("//wsl$/Ubuntu/home/kim/shop", "/home/kim/shop"),
        "//wslab/share/shop",
    ),
    Rewrite(
        "a drive in Git Bash, Cygwin or WSL",
        "/",
        r"^(?:/mnt|/cygdrive)?/([A-Za-z]):?(?=/)",
        r"\1:",
        ("/mnt/d/shop", "d:/shop"),
        "/mnt/data/shop",
    ),
    Rewrite(
        "macOS's linked folders",
        "/private/",
        r"^/private(?=/(?:tmp|var)/)",
        "",
        ("/private/tmp/shop", "/tmp/shop"),
        "/private/shop",
    ),
)

WORKTREES = (
    Rewrite(
        "a tool's pool, by worktree and then repository",
        "/worktrees/",
        r"(/(?:\.codex|vibe-kanban)/worktrees)/[^/]+/([^/]+).*",
        r"\1/*/\2",
        ("/home/kim/.codex/worktrees/a1b2/shop/src", "/home/kim/.codex/worktrees/*/shop"),
        "/home/kim/.codex/sessions/a1b2/shop",
    ),
    Rewrite(
        "a tool's pool in the home folder, by repository and then worktree",
        "work",
        r"^((?:[a-z]:)?/(?:home|users)/[^/]+|/root)"
        r"(/(?:\.(?!claude/|codex/)[^/]+/worktrees|\.[^/]+-worktrees|\.?conductor/workspaces))"
        r"/([^/*]+)/.+",
        r"\1\2/*/\3",
        ("/home/kim/conductor/workspaces/shop/oslo", "/home/kim/conductor/workspaces/*/shop"),
        "/home/kim/workspaces/shop/oslo",
    ),
    Rewrite(
        "Conductor's or Cursor's pool, wherever the home folder is",
        "work",
        r"(/(?:conductor/workspaces|\.cursor/worktrees))/([^/*]+)/.+",
        r"\1/*/\2",
        ("/data/kim/.cursor/worktrees/shop/x1", "/data/kim/.cursor/worktrees/*/shop"),
        "/data/kim/.cursor/projects/shop/x1",
    ),
    Rewrite(
        "inside the repository",
        "/.",
        r"/(?:\.[^/]+/worktrees|\.worktrees?|\.trees|\.conductor)/(?!\*/|workspaces/\*/).+",
        "",
        ("/srv/shop/.claude/worktrees/fix/src", "/srv/shop"),
        "/srv/shop/.claude/skills/fix",
    ),
    Rewrite(
        "beside the repository",
        "worktrees/",
        r"(?<=[^/._-])(?:[.-]|__?)worktrees/(?!\*/).+",
        "",
        ("/srv/shop.worktrees/fix", "/srv/shop"),
        "/srv/worktrees/fix",
    ),
)
_HOME = r"(?i)(?:[a-z]:)?/(?:home|users)/[^/]+|/root(?![^/])"


@lru_cache(4096)
def spelled(path: str) -> str:
    """The same for every way of writing one path."""
    path = rewritten(path.replace("\\", "/"), SPELLINGS)
    path = path.rstrip("/") or path
    # Windows and macOS ignore letter case.
    return path.lower() if path[1:2] == ":" or path.startswith(("/Users/", "//")) else path


@lru_cache(4096)
def folder_key(path: str) -> str:
    """Also the same for all the worktrees of one repository that a tool has laid out."""
    path = spelled(path)
    key = rewritten(path, WORKTREES)
    return path if key == home_of(path) else key


def rewritten(path: str, rules: tuple[Rewrite, ...]) -> str:
    for rule in rules:
        if rule.hint in path:
            path = re.sub(rule.pattern, rule.replacement, path, count=1)
    return path


def is_path(name: str) -> bool:
    """As against a remote, or a bare name."""
    return name.startswith(("/", "\\")) or name[1:3] in (":", ":/", ":\\")


def is_pool(key: str) -> bool:
    """Whether it stands for worktrees that are kept away from their repository."""
    return "/*/" in key


def pool_owner(key: str) -> str:
    """The home folder under which a pool's repository is likely to be."""
    return home_of(key) or re.split(r"/\.|/conductor/", key)[0]


def home_of(key: str) -> str:
    found = re.match(_HOME, key)
    return found[0] if found else ""


def is_anybodys(key: str) -> bool:
    """Whether unrelated repositories are likely to have had this very path, as with `/app`."""
    if is_pool(key):
        return True
    if home := home_of(key):
        return key == home
    return key.count("/") <= 2 and key[1:2] != ":"


def last_name(key: str) -> str:
    return key.rpartition("/")[2]


def with_parents(key: str) -> list[str]:
    """Nearest first."""
    parts = key.split("/")
    return ["/".join(parts[:end]) or "/" for end in range(len(parts), 0, -1)] if key else []
