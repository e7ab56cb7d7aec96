import pytest

from beacon_index.lessons import backups
from beacon_index.model import SECOND, now
from beacon_index.sqlite.errors import Damaged
from beacon_tui.delivery.export import Exporter
from beacon_tui.lessons.review.verdicts import Review
from beacon_tui.workspace import Workspace
from tests.faults.conftest import approve, titles

DAY = 86_400 * SECOND


def numbers(data):
    return [one.number for one in backups.backups_of(data / "lessons.db")]


def test_a_restore_reaches_a_running_process_and_can_be_taken_back(stocked, workspace, cli):
    approve(workspace, "Newer")
    restored = cli("restore")
    assert "1 approved lesson" in restored.out and "`beacon-tui restore 2`" in restored.out
    assert titles(workspace) == ["Backed up"]
    assert cli.json("restore", "2")["lessons"] == 2
    assert titles(workspace) == ["Backed up", "Newer"]


def test_instruction_files_follow_a_restore(home, stocked, workspace, cli):
    exporter, review = Exporter(workspace), Review(workspace)
    exporter.add(exporter.proposal("gemini_md", None).destination)
    [old] = workspace.lessons.select(["approved"])
    review.retire(review.find(old.id))
    approve(workspace, "Newer")
    exporter.write_files()
    assert cli("restore", "1").err == ""
    text = (home / ".gemini/GEMINI.md").read_text()
    assert "Backed up" in text and "Newer" not in text


def test_a_named_backup_restores_into_another_data_directory(stocked, cli, tmp_path):
    assert cli.json("backup", tmp_path / "mine?.db")["lessons"] == 1
    assert "exists already; name a new file" in cli("backup", tmp_path / "mine?.db").err
    elsewhere = ("--data-dir", tmp_path / "elsewhere")
    assert cli(*elsewhere, "restore", tmp_path / "mine?.db").status == 0
    assert "Backed up" in cli(*elsewhere, "memory", "list").out


def test_a_bad_backup_is_refused_or_passed_over(stocked, cli):
    newest = cli.json("backup")["path"]
    with open(newest, "r+b") as file:  # noqa: PTH123
        file.truncate(9000)
    assert [one["damaged"] for one in cli.json("backup", "--list")["backups"]] == [True, False]
    for wrong in (newest, stocked / "history.db", "99"):
        result = cli("restore", wrong)
        assert (result.status, result.err.count("\n")) == (1, 1)
    assert "lessons-1-" in cli.json("restore")["path"]


def test_a_deleted_store_points_to_its_backups(stocked, cli):
    (stocked / "lessons.db").unlink()
    assert "`beacon-tui restore`" in cli("memory", "list").err
    assert cli.json("restore")["lessons"] == 1


def test_damage_never_takes_the_place_of_a_good_backup(stocked, workspace):
    workspace.lessons.db.run("UPDATE lessons SET lesson = '{'")
    with pytest.raises(Damaged):
        backups.back_up(workspace.lessons.db, now())
    assert [file.name[:10] for file in (stocked / "backups").iterdir()] == ["lessons-1-"]


def test_the_newest_three_are_kept_and_the_last_of_five_days(workspace):
    for day in (1, 2, 3, 3, 4, 5, 6, 6, 6, 6, 2):  # The clock is put back at the end.
        backups.back_up(workspace.lessons.db, day * DAY)
    assert numbers(workspace.places.data) == [11, 10, 9, 6, 5, 4]


@pytest.mark.parametrize("jump", [DAY, -DAY])
def test_a_change_is_backed_up_once_the_hour_is_over_whichever_way(stocked, places, jump):
    with Workspace(places) as workspace:
        workspace.lessons.link("trace", "event", None)
    assert numbers(stocked) == [1]
    Workspace(places, lambda: now() + jump).close()
    assert numbers(stocked) == [2, 1]
