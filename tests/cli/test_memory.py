import pytest

CANDIDATES = ("memory", "candidates")
DOCUMENT = {"schema_version", "id", "project", "kind", "title", "body", "evidence", "updated_at"}


def create(cli, title, *flags):
    return cli.json(*CANDIDATES, "create", "--title", title, "--body", f"Do {title}.", *flags)


def approve(cli, candidate, *flags):
    return cli.json(*CANDIDATES, "approve", candidate["id"], *flags)


def titles(cli, *command):
    return [document["title"] for document in cli.json(*command)]


def test_nothing_is_an_empty_list(cli):
    assert cli.json("memory", "list") == cli.json(*CANDIDATES, "list") == []
    assert cli.json("inbox") == {"items": []}
    assert cli.json("traces", "failures")["failures"] == []
    assert cli("memory", "list")[:2] == (0, "")


def test_edits_at_approval_go_into_the_memory_only(cli):
    candidate = create(cli, "Old", "--kind", "workflow", "--tag", "x")
    edits = ("--title", " New ", "--body", " ", "--tag", "a, b", "--tag", "a", "--reason", "good")
    result = approve(cli, candidate, *edits)
    after, memory = result["candidate"], result["memory"]
    assert (after["title"], after["state"], after["review_reason"]) == ("Old", "approved", "good")
    assert (memory["title"], memory["body"], memory["tags"]) == ("New", "Do Old.", ["a", "b"])
    assert (after["memory_id"], memory["candidate_id"]) == (memory["id"], candidate["id"])
    assert memory.keys() & after.keys() >= DOCUMENT
    assert cli.json("memory", "show", memory["id"]) == memory
    assert cli.json(*CANDIDATES, "show", candidate["id"]) == after
    assert cli("memory", "show", memory["id"]).out.endswith("\nDo Old.\n")


def test_reject_and_supersede(cli):
    old, new, bad = (create(cli, title) for title in ("Old", "New", "Bad"))
    gone, kept = (approve(cli, candidate)["memory"]["id"] for candidate in (old, new))
    assert "rejected_at" in cli.json(*CANDIDATES, "reject", bad["id"])
    replaced = cli.json(*CANDIDATES, "supersede", old["id"], "--replacement", kept)
    assert (replaced["state"], replaced["superseded_by"]) == ("superseded", kept)
    assert titles(cli, "memory", "list") == ["New"]
    assert titles(cli, *CANDIDATES, "list", "--state", "rejected") == ["Bad"]
    assert cli("memory", "show", gone).status == 1
    assert cli(*CANDIDATES, "supersede", new["id"], "--replacement", gone).status == 1


def test_lists_filter_and_then_page(cli):
    for title in ("pin a", "other", "pin b", "pin c"):
        approve(cli, create(cli, title))
    approve(cli, create(cli, "far", "--project", "/projects/far", "--kind", "convention"))
    for command in (("memory", "list"), (*CANDIDATES, "list")):
        assert titles(cli, *command, "-q", "PIN", "--limit", 2) == ["pin c", "pin b"]
        assert titles(cli, *command, "-q", "PIN", "--limit", 2, "--page", 2) == ["pin a"]
        assert titles(cli, *command, "--kind", "convention") == []
        assert titles(cli, *command, "--kind", "convention", "--all-projects") == ["far"]
        assert titles(cli, *command, "--project", "/projects/far", "--user") == ["far"]


def test_an_inbox_item_is_approved_by_the_id_that_show_gives(cli, sample):
    first, *rest = cli.json("inbox")["items"]
    assert [o.keys() for o in first["occurrences"]] == [{"trace_id", "event_id", "call_id"}] * 3
    assert all(first["score"] >= item["score"] for item in rest)
    memory = approve(cli, cli.json(*CANDIDATES, "show", first["id"]))["memory"]
    assert memory["body"] == first["draft"]["body"]
    assert cli.json("inbox")["items"] == rest


def test_show_prints_the_failure_and_the_fix_that_a_draft_was_made_from(cli, sample):
    shown = cli(*CANDIDATES, "show", cli.json("inbox")["items"][0]["id"]).out
    rows = dict(line.split("\t") for line in shown.partition("\n\n")[0].splitlines())
    assert "sessions over" in rows["seen"]
    assert "alembic upgrade" in rows["failed"] and "PARCEL_PROFILE" not in rows["failed"]
    assert "PARCEL_PROFILE=dev" in rows["worked"]
    assert rows["error"]


def test_a_candidate_cites_a_trace_and_takes_its_project(cli, sample):
    candidate = create(cli, "Cited", "--trace", "session:claude_code:demo-snapshots")
    assert candidate["project"]["path"] == "/demo/storefront"
    assert len(candidate["evidence"][0]["event_ids"]) == 5
    assert cli.json("inbox")["items"][0]["id"] == candidate["id"]


def test_a_body_file_saved_on_windows_reads_the_same(cli, home):
    (home / "body.md").write_bytes("Café\r\n  two\r\n".encode("utf-8-sig"))
    candidate = cli.json(*CANDIDATES, "create", "--title", "T", "--body-file", "body.md")
    assert candidate["body"] == "Café\n  two"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("", "needs a terminal"),
        ("nonsense", "--help"),
        ("synk", "did you mean"),
        ("traces show", "Missing argument"),
        ("traces list --limit many", "--limit"),
        ("traces show nope --json", "trace not found: nope"),
        ("traces failures nope", "trace not found: nope"),
        ("traces search x --event-type nope", "not an event type"),
        ("memory show nope", "memory not found: nope"),
        ("memory list --kind nope", "gotcha"),
        ("memory candidates approve nope", "candidate not found: nope"),
        ("memory candidates supersede nope", "--replacement"),
        ("memory candidates create --title T", "--body"),
        ("memory candidates create --title T --body B --body-file file", "not both"),
        ("memory candidates create --title T --body-file nope", "Cannot read nope"),
        ("memory candidates create --title T --body-file file", "not UTF-8"),
        ("--home nope sync", "not a folder"),
        ("--data-dir file sync", "--data-dir"),
        ("--log-path . sync", "is a folder"),
        ("--config nope sync", "does not exist"),
    ],
)
def test_an_error_is_one_line_on_stderr(cli, home, command, said):
    (home / "file").write_bytes(b"caf\xe9")
    status, out, err = cli(*command.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert said in err


@pytest.mark.parametrize("command", ["", "sync", "traces search", "memory candidates approve"])
def test_help_touches_no_data(cli, tmp_path, command):
    status, out, err = cli(*command.split(), "--help")
    assert (status, err) == (0, "")
    assert out.startswith(f"Usage: beacon-tui {command}")
    assert not (tmp_path / "data").exists()
