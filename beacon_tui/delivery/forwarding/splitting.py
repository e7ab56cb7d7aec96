"""Gets a batch through to a receiver that refuses it whole for the sake of one item."""

from collections.abc import Sequence
from itertools import pairwise

from beacon_adapters.forwarders.base import BatchRefusedError, Refusal, Send


class Splitter:
    """Remembers how far it got, or a rate limit could send it back to the start for ever."""

    def __init__(self) -> None:
        self.settled: dict[str, str | None] = {}
        """The lines that have an answer, each with the reason if it was refused."""
        self._unnamed: list[Refusal] = []

    async def deliver(self, send: Send, lines: Sequence[str]) -> list[Refusal]:
        await self._send(send, [line for line in lines if line not in self.settled])
        reasons = enumerate(self.settled[line] for line in lines)
        refusals = [Refusal(place, reason) for place, reason in reasons if reason is not None]
        refusals += self._unnamed
        self.settled, self._unnamed = {}, []
        return refusals

    async def _send(self, send: Send, lines: Sequence[str]) -> None:
        try:
            refusals = await send(lines) if lines else []
        except BatchRefusedError as error:
            if len(lines) > 1:
                cuts = {0, len(lines) // 2, len(lines)}
                if error.suspect is not None and 0 <= error.suspect < len(lines):
                    cuts |= {error.suspect, error.suspect + 1}
                for begin, end in pairwise(sorted(cuts)):
                    await self._send(send, lines[begin:end])
                return
            refusals = [Refusal(0, str(error))]
        self.settled |= dict.fromkeys(lines)
        self.settled |= {lines[place]: reason for place, reason in refusals if place is not None}
        self._unnamed += [refusal for refusal in refusals if refusal.place is None]
