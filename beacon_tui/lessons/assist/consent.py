"""What a person is shown before anything is sent."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from beacon_adapters.llm.service import Service
from beacon_index.model.text import counted


class Disclosure(NamedTuple):
    service: Service
    bodies: Sequence[str]
    cost: str

    @property
    def facts(self) -> list[tuple[str, str]]:
        service = self.service
        size = sum(len(body.encode(errors="replace")) for body in self.bodies)
        is_plain = service.url.lower().startswith("http:")
        road = " (this machine)" if service.is_local else " (not encrypted)" * is_plain
        missing = f"none: {service.key.source} is not set" if service.needs_key else "none"
        return [
            ("Endpoint", service.url + road),
            ("Model", service.model),
            ("Key", f"from {service.key.source}" if service.key.value else missing),
            ("Sends", f"{counted(len(self.bodies), 'request')}, {size:,} bytes, redacted"),
            ("Cost", self.cost),
        ]

    @property
    def text(self) -> str:
        """The bodies as they are sent, except that a string's line breaks break the line."""
        bodies = "\n\n".join(self.bodies)
        return re.sub(r"\\.", lambda escape: "\n" if escape[0] == r"\n" else escape[0], bodies)


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.1 or not amount else f"${amount:.5f}"
