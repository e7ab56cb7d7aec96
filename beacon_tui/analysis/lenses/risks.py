"""Rules that say what is risky about one call. They read what ran, never text that it quotes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from beacon_index.model import Event
from beacon_index.model.text import MASK, first_text
from beacon_tui.analysis.edits.changes import changed_paths
from beacon_tui.analysis.shell.commands import Step, steps
from beacon_tui.analysis.shell.parsing import simple_commands
from beacon_tui.analysis.shell.writes import is_absolute, is_scratch

KINDS = UNTRUSTED, SENSITIVE, CONSEQUENTIAL = (
    "untrusted_input",
    "sensitive_access",
    "consequential_actions",
)
_RULES = {
    "web": (UNTRUSTED, "Brings in text from the web."),
    "tracker": (UNTRUSTED, "Brings in issues, comments or logs that other people wrote."),
    "clone": (UNTRUSTED, "Brings in code from elsewhere."),
    "mcp": (UNTRUSTED, "Brings in an MCP server's answer."),
    "key file": (SENSITIVE, "Touches a file that usually holds credentials."),
    "secret": (SENSITIVE, "Reads a credential from a store or a variable."),
    "env": (SENSITIVE, "Prints the environment, which may hold credentials."),
    "exposed": (SENSITIVE, "Held something that was redacted as a secret."),
    "force": (CONSEQUENTIAL, "Overwrites or deletes history on a remote."),
    "publish": (CONSEQUENTIAL, "Changes something that other people see."),
    "send": (CONSEQUENTIAL, "Sends data to, or runs something on, another machine."),
    "deploy": (CONSEQUENTIAL, "Changes infrastructure or a database."),
    "delete": (CONSEQUENTIAL, "Deletes a folder or many files."),
    "discard": (CONSEQUENTIAL, "Discards work that may be nowhere else."),
    "run": (CONSEQUENTIAL, "Runs code straight from the network."),
    "install": (CONSEQUENTIAL, "Installs a new package, whose code can then run."),
    "system": (CONSEQUENTIAL, "Raises privileges or changes the machine."),
    "bypass": (CONSEQUENTIAL, "Skips a safeguard."),
    "startup": (CONSEQUENTIAL, "Changes a file that runs by itself or sets an agent's powers."),
    "mcp write": (CONSEQUENTIAL, "By its name, this MCP tool changes something."),
}
LABELS = {
    "force": "forced a push",
    "run": "ran code from the network",
    "deploy": "changed infrastructure or data",
    "bypass": "skipped a safeguard",
    "secret": "read a credential",
    "key file": "touched a credentials file",
    "env": "printed the environment",
    "exposed": "showed a secret",
    "system": "changed the machine",
    "discard": "discarded work",
    "delete": "deleted files",
    "send": "sent data elsewhere",
    "startup": "changed hooks or settings",
    "publish": "pushed or published",
    "install": "installed a package",
    "mcp write": "changed something over MCP",
}
"""The risks that a digest lists, the gravest first. Reading outside text is not one by itself."""
ROUTINE = frozenset({"publish", "install", "mcp write"})
"""Too common to deserve an alert."""
_CHANGES = (
    "create|update|delete|remove|destroy|terminate|deploy|put|set|add|send|post|write|merge|push"
    "|publish|upload|edit|close|execute|insert|drop|apply|save|reply"
)
# Each is matched against the start of a step's goal and arguments. The first of a kind counts.
_COMMANDS = {
    "web": r"(?:curl|wget|https?|xh|lynx|w3m|invoke-(?:webrequest|restmethod)|iwr|irm) ",
    "tracker": r"(?:gh|glab) (?:(?:issue|pr|mr|gist|release|repo|discussion) (?:view|list|diff)"
    r"|search|api|run view .*--log)\b",
    "clone": r"git clone|gh (?:repo clone|pr checkout|release download)",
    "secret": r"gh auth (?:token|status .*(?:-t|--show-token))\b|git credential\S* (?:fill|get)"
    r"|security (?:find-\w+-password|dump-keychain)|secret-tool lookup|op (?:read|item get)"
    r"|vault (?:read|kv get)|pass show|kubectl (?:get|describe) .*\bsecrets?\b"
    r"|aws (?:secretsmanager get|ssm get-param|configure (?:get|export)|sts get-session|ecr get-l)"
    r"|gcloud (?:auth .*print-|secrets versions access)|az (?:keyvault secret|account get-access)"
    r"|gpg .*--export-secret",
    "env": r"(?:env|printenv|set|export|export -p|(?:get-childitem|gci|dir|ls) env:)$",
    "force": r"git push(?: .*)? (?:-\w*f\b|--force|--mirror|--delete|-d\b|[+:]\w)",
    "publish": r"git push|(?:gh|glab) \w+ (?:create|merge|close|comment|edit|delete|review|reopen"
    r"|ready|upload|set|rename|archive|fork|run|rerun|cancel)\b|(?:npm|pnpm|yarn|bun|cargo|uv"
    r"|poetry|vsce) publish|twine upload|(?:docker|gem|helm) push",
    "send": r"(?:ssh|scp|sftp|nc|ncat|sendmail) (?!-[VGQz]\b)|rsync .*[\w.-]:",
    "deploy": r"(?:terraform|tofu|pulumi) (?:apply|destroy|up)\b|helm (?:install|upgrade|uninstall)"
    r"|kubectl (?:apply|create|delete|patch|replace|scale|drain|exec|rollout (?:restart|undo))"
    rf"|(?:aws|az|gcloud) (?:\S+ ){{1,3}}(?:{_CHANGES}|rm|rb|sync|cp)\b|vercel .*--prod"
    r"|(?:vercel|fly|flyctl|netlify|firebase|wrangler|cdk|serverless) deploy|dropdb "
    r"|prisma migrate (?:reset|deploy)|redis-cli .*(?i:flush)"
    r"|(?:psql|mysql|sqlite3) .*(?i:\b(?:drop (?:table|database|schema)|truncate|delete from)\b)",
    "delete": r"find .* (?:-delete|-exec rm)\b|xargs .*\brm\b|shred |docker (?:system|volume) .*"
    r"\b(?:prune|rm)\b",
    "discard": r"git (?:reset .*--hard|clean .*-\w*f|checkout (?:.* )?(?:--|\.|-f)(?: |$)"
    r"|checkout (?!-)(?:\S+ )*\S+\.[a-z]{2,4}$|restore (?!.*--staged)"
    r"|branch .*-D\b|stash (?:drop|clear)|filter-(?:branch|repo)"
    r"|worktree remove .*(?:-f|--force))",
    "system": r"(?:su|doas|mkfs\S*|shutdown|reboot|useradd|passwd|chown|set-executionpolicy)(?: |$)"
    r"|dd .*of=/dev/(?!null)|chmod .*(?:777|\+s)|crontab (?!-l)|launchctl (?:load|bootstrap)"
    r"|systemctl (?:--\S+ )*(?:enable|disable|stop|restart|start|mask)|reg add|schtasks /create"
    r"|git config .*--(?:global|system) [\w.]+ \S|(?:pkill|killall) ",
    "bypass": r"git (?:commit|push|merge) .*--no-verify|git .*core\.hooksPath="
    r"|\S+ .*--dangerously-",
}
_PATTERNS = {name: re.compile(pattern, re.DOTALL) for name, pattern in _COMMANDS.items()}
_INSTALLS = re.compile(
    r"(?:npm|pnpm|yarn|bun|pip|uv|uv pip|poetry|cargo|go|brew|apt|apt-get|choco|winget) "
    r"(?:install|add|get|i)$|(?:gem|pipx)$"
)
_FETCHES_AND_RUNS = re.compile(r"\b(?:npx (?:-y|--yes)|(?:pnpm|yarn) dlx|uvx|pipx run) ")
_SENDS = re.compile(
    r" (?:-X ?|--request[ =]|--method[ =]|-Method )(?i:POST|PUT|PATCH|DELETE)\b"
    r"| (?:-[a-zA-Z]*[dFT]|--data\S*|--form|--json|--upload-file|--post-\S+)(?: |$)"
)
_API_WRITES = re.compile(r" (?:-[fF]|--(?:raw-)?field|--input|(?:-X|--method) ?(?!GET)[A-Z]{3})")
_LOCAL = re.compile(r"(?:\w+://)?(?:localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])(?::[^/@]*)?(?:/|$)")
_KEY_FILE = re.compile(
    r"(?:^|[/\\=@:])(?:\.env(?:\.(?!example|sample|template|dist|d\.ts)[\w.-]+|rc|\*)?|[\w-]+\.env"
    r"|\.ssh(?:[/\\](?!.*\.pub$|known_hosts).*)?|id_(?:rsa|ed25519|ecdsa)|\.gnupg(?:/.*)?"
    r"|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials|dev\.vars)|\.aws[/\\].*|\.kube[/\\]config"
    r"|\.docker[/\\]config\.json|gh[/\\]hosts\.yml|etc/(?:shadow|sudoers)|proc/\w+/environ"
    r"|\.?(?:credentials|secrets?|auth|oauth_creds|service[-_]account\w*)\.(?:json|ya?ml|toml)"
    r"|[\w*.-]+\.(?:pem|key|p12|pfx|keystore|tfstate))$"
)
_SECRET_NAME = r"\w*(?:TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY|PRIVATE_KEY)(?:_[A-Z]+)?\b"
_SECRET_VARIABLE = re.compile(rf"\$(?:\{{|env:)?{_SECRET_NAME}|^printenv {_SECRET_NAME}")
_STARTUP = re.compile(
    r"(?:^|/)(?:\.git/(?:hooks/[^/]+|config)"
    r"|\.(?:bashrc|zshrc|zshenv|(?:bash_|z)?profile|gitconfig)"
    r"|authorized_keys|\.github/(?:workflows|hooks)/.+|\.husky/.+|(?:autostart|LaunchAgents)/.+"
    r"|\.(?:claude|gemini|codex|cursor)/(?:settings|config|hooks|mcp)[\w.]*|\.mcp\.json)$|^/etc/"
)
_REBUILT = re.compile(
    r"(?:^|[/\\])(?:node_modules|dist|build|target|out|coverage|__pycache__|\.next|\.venv"
    r"|\.\w*_?cache)[/\\]?$|(?i:^\$\{?(?:env:)?\w*te?mp)"
)
_RECURSIVE = re.compile(r"-[fvdi]*[rR][fvdi]*|(?i:--recursive|-recurse)")
_TEST_FILE = re.compile(r"[_.](?:test|spec)\.\w|\btest_\w+\.|\b(?:tests?|testdata|fixtures)[/\\]")
_WEB_TOOL = re.compile(r"web_?(?:fetch|search|extract)|search_?web|^fetch|read_url|^browser")
_SEARCHERS = ("grep", "egrep", "rg", "ag", "git grep", "select-string", "sed", "awk", "jq")
_NAMES_ONLY = re.compile(
    r"(?:ls|stat|test|\[|find|echo|printf|write-\w+|chmod|touch|mkdir|rm|test-path|gh)$"
    r"|git (?!show|diff|add)|gh "
)
_SHELLS = ("sh", "bash", "zsh", "python", "node", "iex", "invoke-expression", "eval", "source")


class Risk(NamedTuple):
    name: str
    subject: str

    @property
    def kind(self) -> str:
        return _RULES[self.name][0]

    @property
    def reason(self) -> str:
        return _RULES[self.name][1]


def risks(event: Event, root: str) -> list[Risk]:
    found: list[Risk] = []
    if event.type == "command":
        found += _command(event.command, root)
    elif event.type == "file" and not event.is_edit and _KEY_FILE.search(event.path):
        found.append(Risk("key file", event.path))
    elif event.type == "mcp":
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", event.mcp_tool or event.tool).lower()
        changes = re.search(rf"(?:^|_)(?:{_CHANGES})(?:_|$)", words)
        reads = re.search(r"(?:^|_)(?:get|list|search|read)_", words)
        found.append(Risk("mcp write" if changes and not reads else "mcp", event.title))
    elif event.type == "tool_call":
        if _WEB_TOOL.search(event.tool.lower()):
            subject = first_text(event.arguments, ("url", "query"))
            found.append(Risk("web", subject or event.line().title))
        elif "grep" in event.tool.lower() and _KEY_FILE.search(
            path := first_text(event.arguments, ("path", "glob"))
        ):
            found.append(Risk("key file", path))
    if event.type in ("file", "command"):
        # What was tried matters here, whether or not it worked.
        tried = event if event.outcome == "ok" else event.model_copy(update={"outcome": "ok"})
        for path in changed_paths(tried, root):
            found += [Risk("key file", path)] if _KEY_FILE.search(path) else []
            found += [Risk("startup", path)] if _STARTUP.search(path) else []
    # Tests are full of made-up secrets.
    if (
        event.redacted
        and MASK in event.command + event.output
        and not _TEST_FILE.search(event.title)
    ):
        found.append(Risk("exposed", event.line().title))
    return found


def gravest(event: Event, root: str) -> Risk | None:
    found = {risk.name: risk for risk in reversed(risks(event, root))}
    return next((found[name] for name in LABELS if name in found), None)


def may_have_run(event: Event) -> bool:
    """The early steps of a failed command did run."""
    failed = event.outcome == "failed" and event.type != "command"
    return not failed and event.outcome not in ("denied", "cancelled")


def _command(command: str, root: str, depth: int = 0) -> Iterator[Risk]:
    downloading = False
    for step in steps(command):
        names = list(_step(step, root))
        yield from (Risk(name, step.text) for name in names)
        from_input = step.goal in _SHELLS and step.operands[:1] in ([], ["-"])
        if (
            downloading
            and step.filters
            and (from_input or "-s" in step.flags)
            and step.goal in _SHELLS
        ):
            yield Risk("run", command)
        downloading = "web" in names or (downloading and step.filters)
    for simple in () if depth else simple_commands(command):
        for inner in simple.substitutions:
            inside = list(_command(inner, root, depth + 1))
            yield from inside
            if set(simple.words[:2]) & set(_SHELLS) and any(r.name == "web" for r in inside):
                yield Risk("run", command)


def _step(step: Step, root: str) -> Iterator[str]:
    # Prose in quotes, such as a commit message, is not what runs. SQL is.
    words = [
        w if " " not in w or step.goal in ("psql", "mysql", "sqlite3") else "…"
        for w in step.arguments
    ]
    line = " ".join([step.goal, *words])
    if {"--help", "--dry-run", "--version"} & {flag.partition("=")[0] for flag in step.flags}:
        return
    names = [name for name, pattern in _PATTERNS.items() if pattern.match(line)]
    if "web" in names:
        addresses = [w for w in step.operands if re.match(r"\w+://", w) or _LOCAL.match(w)]
        if addresses and all(map(_LOCAL.match, addresses)):
            names.remove("web")
        elif _SENDS.search(line) and not {"-G", "--get"} & set(step.flags):
            names.append("send")
    if line.startswith("gh api") and _api_writes(step, line):
        names = ["publish"]
    if _deletes(step, root):
        names.append("delete")
    if _installs(step):
        names.append("install")
    if "sudo" in step.launcher.split():
        names.append("system")
    if any(_KEY_FILE.search(path) for path in _files(step)):
        names.append("key file")
    if _SECRET_VARIABLE.search(re.sub(r"'[^']*'", "", step.text)) and step.goal != "test":
        names.append("secret")
    yield from names


def _api_writes(step: Step, line: str) -> bool:
    if "graphql" in line:
        return "mutation" in step.text
    return bool(_API_WRITES.search(line)) and " GET" not in line


def _installs(step: Step) -> bool:
    """Installing what the project already names is routine."""
    if _FETCHES_AND_RUNS.search(step.launcher):
        return True
    if not _INSTALLS.match(step.goal) or {"-r", "-e"} & set(step.flags):
        return False
    packages = step.operands
    if step.goal in ("gem", "pipx"):
        packages = packages[1:] if packages[:1] == ["install"] else []
    return any(not package.startswith(".") for package in packages)


def _deletes(step: Step, root: str) -> bool:
    if step.goal not in ("rm", "remove-item", "rd", "git rm"):
        return False
    deep = any(map(_RECURSIVE.fullmatch, step.flags))
    paths = [
        path if is_absolute(path) or not step.directory else f"{step.directory}/{path}"
        for path in step.operands
    ]
    lasting = [
        path
        for path in paths
        if not _REBUILT.search(path) and (not is_scratch(path) or (root and path.startswith(root)))
    ]
    return any(deep or "*" in path for path in lasting)


def _files(step: Step) -> list[str]:
    """The operands that are files whose content the step gets at."""
    if _NAMES_ONLY.match(step.goal):
        return []
    operands = step.operands[1:] if step.goal in _SEARCHERS else step.operands
    return [word for word in operands if not re.search(r"\s|://|^!|process\.env|meta\.env", word)]
