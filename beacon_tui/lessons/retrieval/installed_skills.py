"""The list of lessons that are installed as Agent Skills. `delivery.skills` keeps it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from beacon_adapters.atomic import write_atomically
from beacon_adapters.destinations.skill_folder import SkillFolder
from beacon_index.model import UserError


class InstalledSkill(BaseModel):
    lesson_id: str
    root: Path
    slug: str
    revision: int = 0
    """The revision of the lesson that the disk is known to agree with."""
    present: bool = False
    """A withdrawn skill is remembered, so that an undo brings it back."""
    personal: bool = False
    """It is in the home directory only because its lesson is personal."""
    error: str = ""

    @property
    def folder(self) -> SkillFolder:
        return SkillFolder(self.root, self.slug)


_LIST = TypeAdapter(list[InstalledSkill])
_FILE = "skills.json"


def installed_skills(data: Path) -> list[InstalledSkill]:
    try:
        return _LIST.validate_json((data / _FILE).read_bytes())
    except FileNotFoundError:
        return []
    except (OSError, ValidationError) as error:
        said = f"Cannot read {data / _FILE}; delete it and install the skills again."
        raise UserError(said) from error


@contextmanager
def editing_skills(data: Path) -> Iterator[list[InstalledSkill]]:
    """Changes to the list are saved on the way out, even after an error."""
    with FileLock(data / "skills.lock"):
        installed = installed_skills(data)
        before = _LIST.dump_json(installed)
        try:
            yield installed
        finally:
            if (after := _LIST.dump_json(installed)) != before:
                write_atomically(data / _FILE, after, mode=0o600)
