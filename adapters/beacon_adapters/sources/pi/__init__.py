"""pi: `sessions/--<folder>--/<time>_<session>.jsonl`."""

from pathlib import Path

from beacon_adapters.sources.kit.document import load_side
from beacon_adapters.sources.kit.fields import Json, text
from beacon_adapters.sources.kit.jsonl import JsonlSource
from beacon_adapters.sources.kit.source import Home
from beacon_adapters.sources.pi.ownership import is_header, is_openclaws
from beacon_adapters.sources.pi.reader import PiReader


class Pi(JsonlSource):
    name = PiReader.harness
    label = "pi"
    patterns = ("*.jsonl", "*.jsonl.gz", "*.jsonl.zst")
    reader = PiReader
    version = 2
    forks_by_copying = True
    copies_keep_times = False

    def claims(self, record: Json) -> bool:
        return is_header(record)

    def recognises(self, path: Path) -> bool:
        return super().recognises(path) and not is_openclaws(path)

    def roots(self, home: Home) -> list[Path]:
        """Sessions from before their folder was moved stay in the usual one."""
        own = home.folder("PI_CODING_AGENT_DIR", ".pi/agent")
        roots = [own / "sessions"]
        roots += home.configured(text(load_side(own / "settings.json"), "sessionDir"))
        if named := home.variable("PI_CODING_AGENT_SESSION_DIR"):
            roots.append(home.expand(named))
        return list(dict.fromkeys(roots))


SOURCES = (Pi,)
