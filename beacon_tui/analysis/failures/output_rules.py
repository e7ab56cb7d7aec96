"""The lines by which a program says that it failed. Each is matched at the start of a line."""

from beacon_tui.analysis.failures.text_rules import TextRule

VERDICTS = (
    TextRule(
        "pytest case",
        r"(?:FAILED|ERROR) \S+(?:::|\.py\b)",
        "FAILED tests/a.py::total",
        "ERROR is a level",
    ),
    TextRule(
        "pytest summary",
        r"=* ?(?:\d+ \w+, )*[1-9]\d* (?:failed|errors?)\b.* in [\d.]+ ?s",
        "== 2 failed, 9 passed in 0.3s ==",
        "== 9 passed in 0.3s ==",
    ),
    TextRule(
        "pytest detail",
        r"E {3}[\w.]*(?:Error\b|Exception\b|assert )",
        "E   KeyError: 7",
        "E   is for east",
    ),
    TextRule("unittest", r"FAILED \((?:failures|errors)=", "FAILED (failures=1)", "OK (skipped=1)"),
    TextRule(
        "TAP, bun",
        r"\s*(?:not ok \d+ (?!.*# TODO)|\(fail\) )",
        "not ok 3 adds up",
        "not ok 3 adds up # TODO",
    ),
    TextRule(
        "go, jest, vitest case",
        r" ?FAIL(?:$|\s+\S*[/.]\S)|\s*--- FAIL: ",
        "--- FAIL: TestTotal",
        "FAIL means stop",
    ),
    TextRule(
        "jest summary",
        r"\s*(?:Tests|Test Suites|Test Files):?\s+(?:\d+ \w+, )*[1-9]\d* failed",
        "Tests: 1 failed, 7 passed",
        "Tests: 0 failed",
    ),
    TextRule(
        "mocha, playwright, node",
        r"\s*[1-9]\d* (?:failing|failed|fail)$|[#ℹ] fail [1-9]",
        "  2 failing",
        " 0 fail",
    ),
    TextRule(
        "rspec, ExUnit",
        r"\d+ (?:examples?|tests?|runs?), (?:\d+ assertions, )?[1-9]\d* failures?",
        "4 examples, 1 failure",
        "4 examples, 0 failures",
    ),
    TextRule(
        "Pester, PHPUnit, Xcode",
        r"Tests Passed: \d+, Failed: [1-9]|FAILURES!$|\*\* \w+ FAILED \*\*",
        "** BUILD FAILED **",
        "Tests Passed: 4, Failed: 0",
    ),
    TextRule(
        "cargo",
        r"test result: FAILED|error\[E\d+\]|error: (?:could not compile|test failed)",
        "error[E0425]: no `rate`",
        "test result: ok. 5 passed",
    ),
    TextRule(
        "maven",
        r"(?:\[\w+\] )?BUILD FAIL(?:ED|URE)|\[ERROR\] Failed to execute goal",
        "[INFO] BUILD FAILURE",
        "[INFO] BUILD SUCCESS",
    ),
    TextRule(
        "gradle",
        r"FAILURE: Build |> Task \S+ FAILED",
        "> Task :test FAILED",
        "> Task :test SKIPPED",
    ),
    TextRule(
        "dotnet", r"Build FAILED|Failed! +- Failed: +[1-9]", "Build FAILED.", "Passed!  - Failed: 0"
    ),
    TextRule(
        "make, ninja, cmake",
        r"g?make(?:\[\d+\])?: \*\*\* (?!.*\(ignored\))|ninja: build stopped|CMake Error\b",
        "make: *** [all] Error 2",
        "make: *** [clean] Error 1 (ignored)",
    ),
    TextRule("a step that failed", r"FAILED: \S", "FAILED: cart.o", "FAILED:"),
    TextRule(
        "error at a place",
        r"(?:\S+ )?(?:\w:)?[^\s:]+(?:\(\d+,\d+\) ?:|(?::\d+){1,2}(?::| -)) (?:fatal )?error\b[: ]",
        "cart.c:1:10: fatal error: no tax.h",
        "cart.c:1:10: warning: unused",
    ),
    TextRule(
        "rule broken at a place",
        r"(?:\w:)?[^\s:]+\.\w+(?::\d+){1,2} error \S",
        "docs/a.md:20:81 error R13 Line length",
        "12:30:01 error rate is low",
    ),
    TextRule(
        "eslint, ruff, flake8 finding",
        r"\s+\d+:\d+ +error  |\S+\.pyi?:\d+:\d+: [A-Z]+\d{3}\b",
        "a.py:1:8: F401 unused",
        "  3:1  warning  unused",
    ),
    TextRule(
        "compiler, linker",
        r"error (?:TS|CS|MSB|NU)\d+|(?:collect2|clang|gcc|ld|MSBUILD) ?: (?:fatal )?error",
        "error TS5058: no such path",
        "ld: warning: old",
    ),
    TextRule(
        "count of errors",
        r"Found [1-9]\d* errors?\b(?!.*\b0 remaining)|✖ \d+ problems? \([1-9]",
        "Found 2 errors.",
        "Found 2 errors (2 fixed, 0 remaining).",
    ),
    TextRule(
        "formatter",
        r"\d+ files? would be reformatted|\[warn\] Code style issues",
        "2 files would be reformatted",
        "2 files left unchanged",
    ),
    TextRule(
        "commit hook",
        r"[\w .-]+\.{4}Failed$|husky - .*(?:failed|exited)",
        "black......Failed",
        "black......Passed",
    ),
    TextRule(
        "package script",
        r"npm (?:ERR!|error) |\s*(?:ELIFECYCLE|ERR_PNPM_\w+)\b|error Command failed"
        r"|error: script \S+ exited",
        "npm ERR! code ERESOLVE",
        "npm warn deprecated",
    ),
    TextRule(
        "bundler",
        r"error during build|Failed to compile",
        "Failed to compile.",
        "Compiled with warnings.",
    ),
    TextRule(
        "pip, uv",
        r"ERROR: (?:Could not (?:find|install|build|open)|No matching dist|Cannot install)"
        r"|error: (?:externally-managed-environment|subprocess-exited)"
        r"|\s*× (?:No solution|Failed to)",
        "ERROR: No matching distribution",
        "ERROR: pip's resolver does not take all into account",
    ),
    TextRule(
        "apt, python",
        r"E: (?:Unable to|Could not)|\S*python[\d.]*: (?:No module named|can't open file)",
        "E: Unable to locate package",
        "W: Unable to read a list",
    ),
    TextRule(
        "docker, kubectl",
        r"(?:docker: )?(?:Error response from daemon|Cannot connect to the Docker daemon)"
        r"|ERROR: failed to (?:solve|build)|Error from server \(",
        "Error from server (NotFound)",
        "Response from daemon",
    ),
    TextRule(
        "task runner",
        r"(?:\[\S+\] )?ERROR +(?:task|run) failed",
        "[lint] ERROR task failed",
        "[lint] task finished",
    ),
    TextRule(
        "go modules",
        r"go: .*(?:cannot find|not found|no required module|errors parsing|requires|invalid)"
        r"|pattern \S+: (?:directory prefix|no matching)",
        "go: cannot find main module",
        "go: downloading a.org/b v1.0.0",
    ),
    TextRule(
        "web request",
        r"GraphQL: |gh: .*\(HTTP [45]\d\d\)|HTTP [45]\d\d: |curl: \(\d+\) (?!Fail\w+ writing)",
        "curl: (7) Failed to connect",
        "curl: (23) Failure writing output",
    ),
)
"""How a test runner, compiler or package manager says that it failed."""

CRASHES = (
    TextRule(
        "python",
        r"Traceback \(most recent call last\)",
        "Traceback (most recent call last):",
        "Tracebacks are hidden",
    ),
    TextRule(
        "go, rust, java",
        r"panic: |thread '.*' .*panicked at|Exception in thread ",
        "panic: nil map",
        "panic(err)",
    ),
    TextRule(
        "signal", r"Segmentation fault", "Segmentation fault (core dumped)", "Segmentation is on"
    ),
    TextRule("node", r"Node\.js v\d+\.\d+\.\d+$", "Node.js v22.1.0", "Node.js v22.1.0 is needed"),
    TextRule("report with a cross", r" {1,4}× \S", "  × This variable is unused.", "  3 × 4"),
    TextRule(
        "structured log",
        r"(?:time=\S+ )?level=(?:error|fatal) |(?:ERRO|FATA)[\[ ]",
        'level=error msg="no module"',
        'level=warning msg="error ignored"',
    ),
)
"""These count anywhere in the output, unless it is quoted or comes from tests that passed."""

LAST_WORDS = (
    TextRule(
        "labelled",
        r"(?:error|ERROR|fatal|FATAL|(?:\W )?FAIL(?:ED)?): \S|[\w. -]{1,40}: error: ",
        "shop: error: a name is required",
        "errors: 0",
    ),
    TextRule("exit status", r"exit status [1-9]", "exit status 2", "exit status 0"),
    TextRule(
        "unknown word",
        r"[Uu]nknown (?:command|flag|option)\b",
        "Unknown command: biuld",
        "Unknown commands are ignored",
    ),
)
"""These count only where the program then stopped."""

INLINE_CRASHES = (
    TextRule(
        "python",
        r'  File "<(?:string|stdin)>", line ',
        '  File "<string>", line 1',
        '  File "a.py", line 1',
    ),
    TextRule(
        "node",
        r"\[(?:eval|stdin)\]:\d|\s+at .*(?:\[(?:eval|stdin)\]:\d|main/eval_)",
        "    at [eval]:1:7",
        "    at main (a.js:1:7)",
    ),
    TextRule(
        "ruby",
        r"-e:\d+:(?:in | syntax error)",
        "-e:1:in 'main': no method",
        "-e:1: warning: unused",
    ),
    TextRule(
        "perl",
        r"(?:syntax error|Can't|Undefined|Died).* at -e line \d",
        "syntax error at -e line 1, at EOF",
        "Wide character in print at -e line 1.",
    ),
)
"""A trace through code that was typed into the command."""

HARNESS_ERRORS = (
    TextRule(
        "tool failed",
        r"[a-z]+(?:_[a-z]+)+ failed(?::| for) ",
        "send_input failed: the session is closed",
        "test_total failed",
    ),
)
"""The harness's own words, where the command's output would begin."""

REJECTED_WORDS = (
    TextRule(
        "word rejected",
        r"(?i:(?:error: |fatal: )?(?P<phrase>(?:unknown|unrecogni[sz]ed|unexpected|invalid|illegal)"
        r"(?: \w+)? (?:option|flag|switch|argument|field|(?:sub)?command)):? )"
        r"""['"`]?(?P<word>[\w=.:/-]*\w)""",
        "error: unexpected argument '-r' found",
        "error: unexpected end of file",
    ),
)
"""A program turning down one of the words that it was given."""
