import io

from beacon_tui.lessons.review.verdicts import Review
from tests.lessons.samples import SHOP, approved


def test_recall_shows_what_an_agent_would_get_and_counts_no_use(cli, workspace, monkeypatch):
    body = 'Or it says "SHOP_ENV is not set".\x1b[2J'
    lesson = approved(Review(workspace), "Set SHOP_ENV", body=body).lesson
    error = "$ pytest\r\nRuntimeError: SHOP_ENV is not set\r\n"
    recall = ("memory", "recall", "--project", SHOP.path)
    given = cli.json(*recall, error)
    assert [memory["id"] for memory in given["memories"]] == [lesson.memory_id]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(error.encode("utf-8-sig"))))
    assert cli.json(*recall, "-") == given
    shown = cli(*recall, error).out
    assert "Set SHOP_ENV" in shown and "\x1b" not in shown
    assert cli.json("memory", "recall", error) == {"memories": []}
    assert "No lesson applies in shop" in cli(*recall, "says").err
    assert cli.json(*recall, "says", "--loose") == given
    assert workspace.lessons.db.value("SELECT count(*) FROM uses") == 0
