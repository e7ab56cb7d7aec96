"""Finds the user's price for a model, however the harness spells its name."""

import re
from collections.abc import Iterable, Mapping
from typing import Protocol

from beacon_index.model import Usage

_PROVIDER = re.compile(r"^.*/|^(?:[a-z]{2,6}\.)?(?:anthropic|openai|meta|amazon|mistral)\.")
_RELEASE = re.compile(r"(?:-20\d\d-?\d\d-?\d\d|-latest)(?:-v\d+:\d+)?$|-v\d+:\d+$")


class Price(Protocol):
    """US dollars per million tokens, as the settings give them."""

    @property
    def input(self) -> float: ...
    @property
    def output(self) -> float: ...
    @property
    def cache_read(self) -> float | None: ...
    @property
    def cache_write(self) -> float | None: ...


def price_of(model: str, prices: Mapping[str, Price]) -> Price | None:
    """The closest spelling wins. A name never stands for a longer one: `gpt-5` for `gpt-5-mini`."""
    bare = _spelling(_PROVIDER.sub("", model.strip().lower()))
    full = _spelling(model)
    for name in (full, _RELEASE.sub("", full), bare, _RELEASE.sub("", bare)):
        if found := [price for key, price in prices.items() if name and _spelling(key) == name]:
            return prices.get(model) or _agreed(found)
    if full != bare:
        return None  # One provider's price says nothing about another's.
    names = (bare, _RELEASE.sub("", bare))
    return _agreed(
        [p for key, p in prices.items() if _spelling(_PROVIDER.sub("", key.lower())) in names]
    )


def cost(usage: Usage, price: Price) -> float:
    read, write = price.cache_read, price.cache_write
    return (
        (usage.input_tokens or 0) * price.input
        + (usage.output_tokens or 0) * price.output
        + (usage.cache_read_input_tokens or 0) * (price.input if read is None else read)
        + (usage.cache_creation_input_tokens or 0) * (price.input if write is None else write)
    ) / 1_000_000


def paid_apart(usages: Iterable[tuple[str, Usage]]) -> set[str]:
    """The models of one session whose cost is reported apart from the tokens that it paid for."""
    return {model for model, usage in usages if usage.cost_usd and not usage.total}


def reported_cost(model: str, usage: Usage, apart: set[str]) -> float | None:
    """A cost of 0 means unknown: harnesses write it without a price or on a subscription."""
    return usage.cost_usd or (0.0 if apart & {model, ""} else None)


def _spelling(name: str) -> str:
    return re.sub(r"[\s._@-]+", "-", name.strip().lower())


def _agreed(prices: list[Price]) -> Price | None:
    return prices[0] if prices and all(price == prices[0] for price in prices) else None
