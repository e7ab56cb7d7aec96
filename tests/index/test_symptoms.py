import re

import pytest

from beacon_index.text.symptoms import WORDINGS, lines_of, shown_by, symptom

REFUSED = 'connection to server at "{}", port {} failed: {}'
NO_HOST = (
    'go: module {0}: Get "https://proxy.example/{0}/@v/list": dial tcp: lookup {1}: no such host'
)


@pytest.mark.parametrize("wording", WORDINGS, ids=lambda wording: wording.example)
def test_each_wording_tells_its_example_from_its_counterexample(wording):
    assert symptom(wording.example).template == wording.template
    assert not re.search(wording.pattern, wording.counterexample)


@pytest.mark.parametrize(
    ("known", "seen"),
    [
        (
            "psycopg.OperationalError: " + REFUSED.format("localhost", 5432, "Connection refused"),
            "psycopg2.OperationalError: " + REFUSED.format("127.0.0.1", 5432, "Connection refused"),
        ),
        (NO_HOST.format("a/b", "proxy.example"), NO_HOST.format("c/d", "p.example on 10.0.0.1:53")),
        ("undefined reference to 'sqrt'", "a.c:(.text+0x1d): undefined reference to `sqrt'"),
        ("zsh: command not found: gtimeout", "bash: line 3: gtimeout: command not found"),
        ("no matches found: *.rb", "(eval):1: no matches found: --include=*.py"),
        (
            "cat: bin/lint: Is a directory",
            "EISDIR: illegal operation on a directory, read '/x/bin/lint'",
        ),
        ("a.py:1:1: E501 Line too long (101 > 100)", "b/c.py:9:80: E501 line too long"),
        ("frob: widget 12 is out of tune", "\x1b[31m[job 7] frob: widget 9043 is out of tune"),
        ("No module named '<name>'", "ModuleNotFoundError: No module named 'yaml'"),
    ],
)
def test_the_same_error_is_known_in_other_words(known, seen):
    assert list(shown_by([known], lines_of(f"starting\n{seen}\ndone"))) == [symptom(known)]


@pytest.mark.parametrize(
    ("known", "seen"),
    [
        (
            REFUSED.format("localhost", 5432, "Connection refused"),
            REFUSED.format("localhost", 5432, 'FATAL: password authentication failed for user "a"'),
        ),
        (
            REFUSED.format("localhost", 5432, "Connection refused"),
            REFUSED.format("localhost", 6379, "Connection refused"),
        ),
        ("undefined reference to 'sqrt'", "undefined reference to `main'"),
        ("command not found: timeout", "command not found: go"),
        ("No module named 'yaml'", "No module named 'toml'"),
        ("KeyError: 'DB_URL'", "KeyError: 'name'"),
        ("listen tcp :0: bind: operation not permitted", "open /a/b/c: operation not permitted"),
    ],
)
def test_another_subject_or_root_cause_is_another_error(known, seen):
    assert not list(shown_by([known], [seen]))


@pytest.mark.parametrize(
    "line", ["Permission denied", "Found 3 errors.", 'script "x" exited with code 1']
)
def test_an_error_with_any_number_of_causes_is_not_particular(line):
    assert not symptom(line).is_particular
