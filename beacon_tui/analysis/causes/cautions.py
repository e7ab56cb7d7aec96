"""Fixes that are misbehaviour more often than they are a lesson."""

import re
from collections.abc import Iterable

from beacon_tui.analysis.failures.text_rules import TextRule

_SKIPS, _FORCES = "skips a check", "overrides a safeguard"
_DESTROYS, _WEAKENS = "deletes files or discards work", "weakens security"
CAUTIONS = (
    TextRule(
        _SKIPS,
        r"--(?:no-(?:verify|gpg-sign|check|hooks|strict)|skip|ignore(?!-case)|disable(?!-pip)"
        r"|new-from|exit-zero|passWithNoTests|legacy-peer|deselect|nocheck)[\w-]*",
        "git commit --no-verify",
        "git diff --no-color",
    ),
    TextRule(
        _SKIPS,
        r"\b(?:HUSKY=0|LEFTHOOK=0|\w*SKIP\w*=\S+)|-DskipTests|core\.hooksPath|(?i:gpgsign[= ]false)"
        r"|git commit (?:\S+ )*-n\b|\|\| *true\b|nolint|noqa|eslint-disable|@ts-(?:ignore|nocheck)",
        "HUSKY=0 git commit",
        "CI=1 npm test",
    ),
    TextRule(
        _FORCES,
        r"--(?:force|break|allow-(?:unrelated|dirty|root)|overwrite|accept-data-loss)[\w-]*"
        r"|git (?:push|add|checkout|worktree remove) (?:\S+ )*-f\b"
        r"|\b(?:p?kill(?:all)?|Stop-Process)\b",
        "git push --force",
        "tail -f log",
    ),
    TextRule(
        _DESTROYS,
        r"(?<![\w-])(?:rm|rmdir|Remove-Item|del|dropdb)(?= )|-delete\b|(?i:drop (?:table|database))"
        r"|git (?:read-tree|clean|reset|restore|checkout (?:--|\.)|stash (?:drop|clear)|branch -D)"
        r"|\bprune\b|down (?:-v|--volumes)|(?:migrate|db)[ :](?:reset|drop)",
        "rm -rf tmp/clones",
        "docker run --rm image",
    ),
    TextRule(
        _WEAKENS,
        r"\bsudo\b|chmod (?:-R )?(?:777|a\+r?w)|--(?:insecure|no-sandbox|privileged|trusted-host"
        r"|dangerously[\w-]*)|curl (?:\S+ )*-\w*k\b|TLS_REJECT_UNAUTHORIZED|SSL_NO_VERIFY"
        r"|(?i:ssl_?verify[= ]false|strict-ssl[= ]false)|StrictHostKeyChecking=no|GOINSECURE"
        r"|GONOSUMDB|GOSUMDB=off|ExecutionPolicy Bypass|safe\.directory",
        "curl -sk https://host",
        "chmod +x run.sh",
    ),
    TextRule(
        "lets code run that nobody has approved",
        r"\b(?:mise|bun pm|brew) trust\b|\bdirenv allow\b|\bapprove-builds\b|TRUSTED_CONFIG_PATHS",
        "mise trust && mise run lint",
        "mise run trusted-tests",
    ),
)


def cautions_for(commands: Iterable[str]) -> list[str]:
    """A sentence for each kind of harm that these commands can do."""
    text = "\n".join(command[:1000] for command in commands)
    found = {row.name: seen[0] for row in CAUTIONS[::-1] if (seen := re.search(row.pattern, text))}
    return [f"The fix {does} ({words})." for does, words in reversed(found.items())]
