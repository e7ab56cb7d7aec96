"""How a forwarder is getting on, for `forward list` and the doctor."""

from typing import Any, NamedTuple

from beacon_index.model import rfc3339
from beacon_index.model.text import duration
from beacon_tui.delivery.forwarding.store import Route

_TOO_MANY_REFUSED = 20


class Status(NamedTuple):
    route: Route
    waiting: int
    oldest_waiting: int
    refused: int
    last_refusal: str
    lack: str
    """Why this process cannot send, though another may."""

    @property
    def error(self) -> str:
        return self.lack or self.route.error

    @property
    def takes_nothing(self) -> bool:
        """Then the set-up is at fault, and not the events."""
        return self.refused >= _TOO_MANY_REFUSED and not self.route.sent

    @property
    def problems(self) -> list[str]:
        refusal = (
            f"The last refusal was: {self.last_refusal}; "
            "`beacon-tui forward run --refused` tries them again."
        )
        return [self.error] * bool(self.error) + [refusal] * bool(self.refused)

    def summary(self, now: int) -> str:
        age = duration(max(now - self.oldest_waiting, 0) / 1000)
        lag = f" (the oldest for {age})" if self.oldest_waiting else ""
        aside = f", {self.refused:,} set aside" if self.refused else ""
        return f"{self.route.sent:,} sent, {self.waiting:,} waiting{lag}{aside}"

    def document(self) -> dict[str, Any]:
        route, forwarder = self.route, self.route.forwarder
        times = {
            "oldest_waiting_at": self.oldest_waiting,
            "last_sent_at": route.sent_at,
            "retry_at": route.retry_at,
        }
        return {
            "name": route.name,
            "kind": route.kind,
            "target": forwarder.target,
            "content": forwarder.content,
            "sent": route.sent,
            "waiting": self.waiting,
            "refused": self.refused,
            **{key: rfc3339(at) if at else None for key, at in times.items()},
            "last_refusal": self.last_refusal,
            "error": self.error,
        }
