import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from beacon_index.grouping import grouped
from beacon_index.model import Event, Usage, one_line
from beacon_index.model.text import counted
from beacon_tui.analysis.lenses.prices import cost, paid_apart, price_of, reported_cost
from beacon_tui.analysis.lenses.shape import Lens, LensInput, Row, Section, Value

_COUNTS = [name for name in Usage.model_fields if name != "cost_usd"]
_REPORTED, _PRICED = "harness", "your prices"
_TASK_NAME = re.compile(r"^Task name: (?:.*/)?(.+)", re.MULTILINE)
_NO_MODEL = "(model not recorded)"


class _Spend(NamedTuple):
    event: Event
    usage: Usage
    turn: int
    cost: float | None
    source: str


def tokens(session: LensInput) -> Lens:
    spends = list(_spends(session))
    prompts = [event for event in session.events if event.type == "user_message"]
    models = grouped((spend.event.model, spend) for spend in spends)
    turns = grouped((spend.turn, spend) for spend in spends)
    agents = grouped((spend.event.agent, spend) for spend in spends)
    tasks = _tasks(session.events)
    by_model = [
        _row(name or _NO_MODEL, group, None, model=name or None) for name, group in models.items()
    ]
    by_turn = [
        _row(f"{turn} {one_line(prompts[turn - 1].text)}", group, prompts[turn - 1], turn=turn)
        if turn
        else _row("(before any prompt)", group, None, turn=0)
        for turn, group in turns.items()
    ]
    by_agent = [
        _row(_agent_label(name, tasks.get(name)), group, tasks.get(name), agent=name)
        for name, group in agents.items()
    ]
    sections = [
        _section("models", "By model", _largest_first(by_model)),
        _section("agents", "By agent", _largest_first(by_agent)),
        _section("turns", "By turn", by_turn),
    ]
    headline = ("tokens", "new_tokens", "output_tokens", "cost_usd")
    return Lens(_sum(spends), headline, sections, [*_cost_notes(spends), *_gaps(spends)])


def _spends(session: LensInput) -> Iterator[_Spend]:
    usages = [(event.model, event.usage) for event in session.events if event.usage]
    prices = {model: price_of(model, session.prices) for model in {model for model, _ in usages}}
    apart = paid_apart(usages)
    turn = 0
    for event in session.events:
        turn += event.type == "user_message"
        if not (event.usage and event.usage.reported()):
            continue
        usage, price = event.usage, prices[event.model]
        if (reported := reported_cost(event.model, usage, apart)) is not None:
            yield _Spend(event, usage, turn, reported, _REPORTED)
        elif price:
            yield _Spend(event, usage, turn, cost(usage, price), _PRICED)
        else:
            yield _Spend(event, usage, turn, None, _REPORTED)


def _sum(spends: Sequence[_Spend]) -> dict[str, Value]:
    counts: dict[str, int | None] = {}
    for name in _COUNTS:
        known = [n for spend in spends if (n := getattr(spend.usage, name)) is not None]
        counts[name] = sum(known) if known else None
    usage, has_counts = Usage(**counts), any(n is not None for n in counts.values())
    costed = [spend for spend in spends if spend.cost is not None]
    return {
        "tokens": usage.total if has_counts else None,
        "new_tokens": usage.total - (usage.cache_read_input_tokens or 0) if has_counts else None,
        **counts,
        "cost_usd": round(sum(spend.cost or 0 for spend in costed), 9) if costed else None,
        "cost_source": " and ".join(sorted({spend.source for spend in costed})) or None,
        "tokens_with_cost": sum(spend.usage.total for spend in costed) if costed else None,
    }


def _row(label: str, spends: list[_Spend], opening: Event | None, **identity: Value) -> Row:
    """Selecting the row opens the prompt that began it, or else its largest request."""
    event = opening or max(spends, key=lambda spend: spend.usage.total).event
    has_cost = any(spend.cost is not None for spend in spends)
    values, notes = _sum(spends), list(_unpriced(spends)) * has_cost
    if values["cost_usd"] == 0 and values["cost_source"] == _REPORTED:
        values |= dict.fromkeys(("cost_usd", "cost_source", "tokens_with_cost"))
        notes.append("The harness did not report its cost apart from the rest.")
    return Row(label, [event.id], identity | values, notes)


def _tasks(events: Sequence[Event]) -> dict[str, Event]:
    """What each sub-agent was told: its task, or else the first text that it was handed."""
    tasks: dict[str, Event] = {}
    for action in ("session.context", "subagent.task"):
        tasks |= {e.agent: e for e in reversed(events) if e.agent and e.action == action}
    return tasks


def _agent_label(name: str, task: Event | None) -> str:
    if not name:
        return "main agent"
    text = task.text if task else ""
    named = _TASK_NAME.search(text)
    return one_line(named[1] if named else text) or f"sub-agent {name}"


def _largest_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -float(row.values["tokens"] or 0))


def _section(name: str, title: str, rows: list[Row]) -> Section:
    chart = ("new_tokens", "cache_read_input_tokens")
    return Section(name, title, rows, "", ("tokens", "cost_usd"), chart, recorded=bool(rows))


def _unpriced(spends: Sequence[_Spend]) -> Iterator[str]:
    if left := [spend for spend in spends if spend.cost is None and spend.usage.total]:
        total = sum(spend.usage.total for spend in spends)
        names = ", ".join(sorted({spend.event.model or _NO_MODEL for spend in left}))
        missing = sum(spend.usage.total for spend in left)
        yield f"The cost leaves out {missing:,} of {total:,} tokens: no price for {names}."


def _cost_notes(spends: Sequence[_Spend]) -> Iterator[str]:
    total = _sum(spends)
    if total["cost_usd"] is None:
        if any(spend.usage.cost_usd == 0 for spend in spends):
            yield "The harness wrote a cost of 0, as it does when it knows no price."
        if spends:
            yield "To have a cost, add [prices] to the settings."
        return
    source = str(total["cost_source"]).replace(_REPORTED, "the harness")
    yield f"Cost from {source}." if _PRICED in source else "Cost as the harness reported it."
    yield from _unpriced(spends)


def _gaps(spends: Sequence[_Spend]) -> Iterator[str]:
    usages = [spend.usage for spend in spends]
    if not any(usage.input_tokens and usage.output_tokens is None for usage in usages):
        partial = sum(bool(usage.output_tokens) and usage.input_tokens is None for usage in usages)
        if partial:
            yield (
                f"{counted(partial, 'request')} recorded output only, so input is missing "
                "or is counted in a later turn."
            )
