"""Files that are wholly ours, and the settings that switch a plug-in on."""

import json
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

from beacon_adapters.harnesses import yaml_text
from beacon_adapters.harnesses.registrations.base import (
    HOOKS,
    NAME,
    Command,
    Foreign,
    Receipt,
    Registration,
    json_document,
    launcher_in,
    put,
    tidied,
    yaml_added,
    yaml_tidied,
)


@dataclass(frozen=True)
class OwnFile(Registration):
    """A whole file. Once the user has edited it, it is theirs."""

    text: str

    def found(self, text: str) -> list[Command | None]:
        return [[] if text else None]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        self.remove(text, receipt)
        ours = self._written(launcher)
        receipt.digest = _digest(ours)
        return text if _digest(text) == receipt.digest else ours

    def remove(self, text: str, receipt: Receipt) -> str:
        unedited = _digest(self._written(self.found(text)[0] or []))
        if text and _digest(text) not in (unedited, receipt.digest):
            raise Foreign("has been edited")
        return ""

    def _written(self, launcher: Command) -> str:
        return self.text


def _digest(text: str) -> str:
    return sha256(text.replace("\r\n", "\n").encode()).hexdigest()


class Skill(OwnFile):
    what = "skill"


class Manifest(OwnFile):
    what = "plug-in's manifest"


@dataclass(frozen=True)
class Plugin(OwnFile):
    """Code in JavaScript or Python that runs our hook. We fill in its list `COMMAND`."""

    what = HOOKS
    harness: str

    def found(self, text: str) -> list[Command | None]:
        words = None
        if line := re.search(r"COMMAND = (\[.*\])", text):
            with suppress(ValueError):
                words = json.loads(line[1])
        return [launcher_in(words, ["hook", self.harness])]

    def _written(self, launcher: Command) -> str:
        words = json.dumps([*launcher, "hook", self.harness], ensure_ascii=False)
        return self.text.replace(f'COMMAND = ["{NAME}"]', f"COMMAND = {words}")


@dataclass(frozen=True)
class Script(OwnFile):
    """A shell script, whose last line runs our hook."""

    what = HOOKS
    harness: str

    def found(self, text: str) -> list[Command | None]:
        words = None
        with suppress(ValueError):
            words = shlex.split(text.rstrip().rpartition("\nexec ")[2])
        return [launcher_in(words, ["hook", self.harness])]

    def _written(self, launcher: Command) -> str:
        return f"{self.text}exec {shlex.join([*launcher, 'hook', self.harness])}\n"


class HermesSwitch(Registration):
    """What `hermes plugins enable` writes."""

    what = "plug-in's switch"
    _ENABLED = ("plugins", "enabled")

    def found(self, text: str) -> list[Command | None]:
        return [[] if _lists_us(yaml_text.get(text, self._ENABLED)) else None]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        if _lists_us(yaml_text.get(text, ("plugins", "disabled"))):
            raise Foreign(f"has {NAME} under plugins.disabled")
        if self.found(text) == [None]:
            return yaml_added(text, self._ENABLED, None, NAME, receipt)
        return text

    def remove(self, text: str, receipt: Receipt) -> str:
        if self.found(text) == [None]:
            return text
        return yaml_tidied(yaml_text.removed(text, self._ENABLED, NAME), self._ENABLED, receipt)


class OpenClawSwitch(Registration):
    """What `openclaw plugins enable` writes, and leave to read prompts."""

    what = "plug-in's switch"
    _ENTRIES = ("plugins", "entries")

    def found(self, text: str) -> list[Command | None]:
        entry = json_document(text, json5=True).get((*self._ENTRIES, NAME))
        return [None if entry is None else []]

    def add(self, text: str, launcher: Command, receipt: Receipt) -> str:
        document = json_document(text, json5=True)
        if self.found(text) == [None]:
            entry = {"enabled": True, "hooks": {"allowConversationAccess": True}}
            put(document, self._ENTRIES, NAME, entry, receipt)
        return document.text

    def remove(self, text: str, receipt: Receipt) -> str:
        if self.found(text) == [None]:
            return text
        document = json_document(text, json5=True)
        document.remove((*self._ENTRIES, NAME))
        return tidied(document, receipt)

    def side_effects(self, before: str, after: str) -> list[str]:
        allowed = json_document(after, json5=True).get(("plugins", "allow"))
        if allowed and not _lists_us(allowed) and self.found(after) != [None]:
            return [f"OpenClaw loads only the plug-ins in plugins.allow; add {NAME} there."]
        return []


def _lists_us(names: object) -> bool:
    return isinstance(names, list) and NAME in names
