"""The total cost that Claude Code writes as it exits. A resumed session adds to the total."""

import re

from beacon_adapters.sources.kit.fields import Json, integer, mapping, number
from beacon_adapters.sources.kit.jsonl import State
from beacon_index.model import digest
from beacon_index.model.events import RUNNING_COST


class Costs(State):
    began: int = 0
    """The `startTime` of the total. A different one means that the total restarted from 0."""
    levels: dict[str, float] = {}

    def increases(self, data: Json) -> list[tuple[str, str, float]]:
        """An event id, a model and dollars, for each model that has cost more since the last."""
        if data.get("hasUnknownModelCost"):
            return []  # It is a guess, which must not outrank the user's prices.
        if (began := integer(data, "startTime") or 0) != self.began:
            self.began, self.levels = began, {}
        found = []
        for name, usage in mapping(data, "modelUsage").items():
            level = number(usage, "costUSD") or 0
            if (more := round(level - self.levels.get(name, 0), 9)) > 0:
                self.levels[name] = level
                event_id = digest(str(began), name, str(level)) + RUNNING_COST
                # Replies name the model without its context size, `[1m]`.
                found.append((event_id, re.sub(r"\[\w+\]$", "", name), more))
        return found
