"""Passwords after a one-letter option, whose meaning depends on the program."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from beacon_tui.redaction.engine import compiled
from beacon_tui.redaction.values import Look, judge_value, read_value


class PasswordOption(NamedTuple):
    """`option` ends where the password begins. `user` is what comes first in the same argument."""

    programs: str
    option: str
    example: str
    counterexample: str
    user: bytes = b""
    least: Look = Look.WORDS


OPTIONS = (
    PasswordOption(
        "curl",
        r"-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =]+",
        "curl -su me:swordfish shop.example",
        "curl -u me:$PASSWORD shop.example",
        user=b":",
    ),
    PasswordOption(
        "https?|xh", r"(?:-a|--auth)[ =]", "http -a me:swordfish shop", "http -a me shop", user=b":"
    ),
    PasswordOption(
        "smbclient|rpcclient", "-U ?", "smbclient -U me%swordfish", "smbclient -U me", user=b"%"
    ),
    PasswordOption(
        r"mysql[a-z]*|mariadb[a-z-]*|7z[az]?|unrar",
        r"-p(?!(?:rint[0f]?|rune|ath|erm|thread)\b)",
        "mysql -u root \\\n  -pswordfish shop",
        "docker run --name mysql -p3306:3306",
    ),
    PasswordOption(
        "sshpass", r"(?<=sshpass )-p ?", "sshpass -p swordfish ssh", "sshpass -e ssh -p2200"
    ),
    PasswordOption("(?:redis|valkey)-cli", "-a +", "redis-cli -a swordfish", "redis-cli -a $AUTH"),
    PasswordOption(
        r"(?:docker|podman|az|oc|cf|registry|skopeo|oras) login"
        r"|mongo(?:sh|dump|restore|export|import)?",
        "-p +",
        "az login -u me -p swordfish",
        "docker run --name mongo -p 27017:27017",
    ),
    PasswordOption(
        "sqlcmd|bcp|[io]sql|mosquitto_[ps]ub|zip|unzip|ipmitool",
        "-P *",
        "sqlcmd -U sa -P swordfish",
        "sqlcmd -U sa -p 1",
    ),
    PasswordOption(
        "ldap[a-z]+|security add-[a-z]+-password",
        "-w +",
        "ldapsearch -D cn=admin -w swordfish",
        "ldapsearch -D cn=admin -W uid=me",
    ),
    PasswordOption(
        "openssl", r"-k +|-pass\w* +pass:", "openssl enc -k swordfish", "openssl enc -pass env:PW"
    ),
    PasswordOption(
        "ssh-keygen", "-[NP] +", "ssh-keygen -N swordfish", "ssh-keygen -N '' -f deploy"
    ),
    PasswordOption(
        "htpasswd",
        r"-[ac-zA-Z]*b[a-zA-Z]* +(?:\S+ +){1,2}(?=\S+\s*$)",
        "htpasswd -cb /etc/users me swordfish",
        "htpasswd -c /etc/users somebody",
    ),
    PasswordOption(
        r"rabbitmqctl",
        r"(?:add_user|change_password) +\S+ +",
        "rabbitmqctl add_user me swordfish",
        "rabbitmqctl list_users",
    ),
    PasswordOption(
        "ConvertTo-SecureString",
        r"""(?<=String )(?=["'])""",
        "ConvertTo-SecureString 'swordfish' -AsPlainText",
        "ConvertTo-SecureString $typed -AsPlainText",
    ),
    PasswordOption(
        "net use", r"/user:\S+ +(?!/)", "net use Z: /user:me swordfish", "net use Z: /user:me *"
    ),
    # Any program that is given a user.
    PasswordOption(
        "-[uU]|--user(?:name)?",
        r"-[pP] *(?![a-z]+/)",
        "deploy -u me -p Zq1F8kd02mXa",
        "docker run -u root -p 127.0.0.1:80:80",
        least=Look.RANDOM,
    ),
)
_PROGRAM = r"""(?:^|[\s"'`(;&|]|\\n|(?:bin|tools\d*|\.)[/\\])(?:{})(?:\.exe)?[ \t]"""
_PROGRAMS = [_PROGRAM.format(row.programs) for row in OPTIONS]
SUSPECT = _PROGRAM.format("|".join(row.programs for row in OPTIONS))
_SUSPECT = compiled(SUSPECT)
_ROWS = [
    (row, re.compile(program.encode()), re.compile(rf"(?<=\s)(?:{row.option})".encode()))
    for row, program in zip(OPTIONS, _PROGRAMS, strict=True)
]
# Up to the next command. A line that ends in a backslash, or Windows' ` or ^, goes on.
_ARGUMENTS = re.compile(
    rb"""(?:[\\`^]\r?\n|"[^"\n]*+"|'[^'\n]*+'|[;&|](?=[^\s;&|]*[A-Z\d])|[^\n;&|])*+"""
)
# After these, `mysql` is a container or a folder, and not the program that is run.
_NAMING_OPTIONS = (b"--name", b"--hostname", b"--network", b"--link", b"-name", b"find", b" up")
_USER = re.compile(rb"[^\s:%]{0,200}")


def find(data: bytes) -> Iterator[tuple[int, int]]:
    read_to = dict.fromkeys(OPTIONS, 0)
    at = 0
    while suspect := _SUSPECT.search(data, at):
        start, at = suspect.start(), suspect.end() - 1
        for row, program, option in _ROWS:
            if at < read_to[row] or not program.match(data, start, at + 1):
                continue
            if data.endswith(_NAMING_OPTIONS, 0, start):
                continue
            arguments = _ARGUMENTS.match(data, at)
            read_to[row] = arguments.end() if arguments else at
            for found in option.finditer(data, at, read_to[row]):
                yield from _password(data, found.end(), row)


def _password(data: bytes, at: int, row: PasswordOption) -> Iterator[tuple[int, int]]:
    value = read_value(data, at, whole=True)
    start, text = value.start, value.text
    if row.user:
        user = _USER.match(data, start, value.end)
        if not user or data[user.end() : user.end() + 1] != row.user:
            return
        start, text = user.end() + 1, text.partition(row.user.decode())[2]
    if judge_value(text) >= row.least:
        yield start, value.end
