"""What a person is shown before anything is sent."""

from collections.abc import Sequence
from typing import NamedTuple

from beacon_adapters.llm.programs import Program
from beacon_adapters.llm.service import Service
from beacon_index.model.text import counted


class Disclosure(NamedTuple):
    service: Service | Program
    bodies: Sequence[str]
    cost: str

    @property
    def facts(self) -> list[tuple[str, str]]:
        size = sum(len(body.encode(errors="replace")) for body in self.bodies)
        return [
            *self.service.facts,
            ("Sends", f"{counted(len(self.bodies), 'request')}, {size:,} bytes, redacted"),
            ("Cost", self.cost),
        ]

    @property
    def text(self) -> str:
        return "\n\n".join(map(self.service.readable, self.bodies))


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.1 or not amount else f"${amount:.5f}"
