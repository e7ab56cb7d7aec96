"""The Jev and SubQ evaluators, which give a probability for each question about a trace."""

import json
from collections.abc import Mapping
from statistics import fmean
from typing import Any, NamedTuple

from beacon_adapters.http import Key, UnusableError, checked_address, first_set
from beacon_adapters.llm.service import Service
from beacon_index.model import UserError, digest

COST_PER_TRACE = 0.00035
TIMEOUT = 10.0
MOST_BYTES = 30_000
"""Jev takes 32,000 tokens of state and question, and no token is shorter than a byte."""


class Criterion(NamedTuple):
    prompt: str
    met: str
    unmet: str


QUESTIONS = {
    "task_success": Criterion(
        "By the end of this session, had the coding agent done what the user asked for?",
        "The last events show the requested work finished or checked.",
        "The work was abandoned, still fails, or nothing shows that it was finished.",
    ),
    "reusable_correction": Criterion(
        "Does the session hold a fix or a way to diagnose that a later agent should repeat?",
        "Something went wrong, and what put it right would help again in this project.",
        "The work was routine, or the fix was a typo or only mattered that day.",
    ),
    "evidence_supported": Criterion(
        "Can that lesson be traced to particular events of the session?",
        "Events show both the problem and the step that solved it.",
        "The lesson would be a guess, or there is none.",
    ),
}
RUBRIC_VERSION = "beacon-tui.rubric.v1"
RUBRIC_HASH = "sha256:" + digest(
    json.dumps(
        [{"id": name, "prompt": q.prompt, "probability": 0} for name, q in QUESTIONS.items()],
        separators=(",", ":"),
    ),
    length=64,
)


class _Vendor(NamedTuple):
    url: str
    model: str
    key_variable: str


_VENDORS = {
    "jev": _Vendor("https://api.typesafe.ai/v1/systemone", "jev-latest", "TYPESAFE_API_KEY"),
    "subq": _Vendor("https://api.subq.ai/v1/systemone", "subq-snap-preview", "SUBQ_API_KEY"),
}


class Evaluator(NamedTuple):
    name: str
    service: Service
    cost_per_trace: float = COST_PER_TRACE

    @property
    def label(self) -> str:
        return f"{self.name}:{self.service.url}"


class Scores(NamedTuple):
    probabilities: dict[str, float]
    score: float
    model: str
    usage: dict[str, float]
    cost: float | None


def choose(
    environment: Mapping[str, str],
    flags: Mapping[str, str] | None = None,
    timeout: float = TIMEOUT,
    cost_per_trace: float = COST_PER_TRACE,
) -> Evaluator:
    """`flags` maps Beacon's flags, such as `--jev-model`, to values. They outrank variables."""
    given = {**environment, **(flags or {})}
    name = first_set(given, "--evaluator", "BEACON_EVALUATOR")[1].lower() or "jev"
    if name not in _VENDORS:
        raise UserError(f"{name} is not an evaluator; use {' or '.join(_VENDORS)}.")
    vendor, prefix = _VENDORS[name], f"BEACON_{name.upper()}"
    source, url = first_set(given, f"--{name}-endpoint", f"{prefix}_ENDPOINT")
    try:
        url = checked_address(url or vendor.url)
    except ValueError as error:
        raise UserError(f"{source} is wrong; {error}.") from None
    source, key = first_set(given, f"--{name}-api-key", vendor.key_variable, f"{prefix}_API_KEY")
    service = Service(
        url,
        first_set(given, f"--{name}-model", f"{prefix}_MODEL")[1] or vendor.model,
        timeout,
        Key(key, source if key else vendor.key_variable),
        needs_key=url == vendor.url,
    )
    return Evaluator(name, service, cost_per_trace)


def request_body(service: Service, trace: Mapping[str, object]) -> str:
    questions = {
        name: {
            "type": "noul",
            "instructions": question.prompt,
            "criteria": {"true": question.met, "false": question.unmet},
        }
        for name, question in QUESTIONS.items()
    }
    state = {"rubric_version": RUBRIC_VERSION, "rubric_hash": RUBRIC_HASH, "trace": trace}
    return service.written({"model": service.model, "state": state, "questions": questions})


def read_scores(reply: dict[str, Any]) -> Scores:
    """A question that was left unanswered counts as 0."""
    answered = _answers(reply.get("answers"))
    answered = answered or _answers(reply.get("questions")) or _answers(reply.get("results"))
    if not answered:
        raise UnusableError("The reply answers none of the questions; check the endpoint.")
    probabilities = {name: answered.get(name, 0.0) for name in QUESTIONS}
    score, reported = _number(reply.get("score")), reply.get("usage")
    usage = {
        name: count
        for name in ("input_tokens", "output_tokens", "cost_usd", "credits_remaining_usd")
        if isinstance(reported, dict) and (count := _number(reported.get(name)))
    }
    return Scores(
        probabilities,
        fmean(probabilities.values()) if score is None else _clamped(score),
        str(reply.get("model") or "")[:200],
        usage,
        _number(reply.get("cost_estimate_usd")) or max(usage.get("cost_usd", 0), 0) or None,
    )


def _answers(given: object) -> dict[str, float]:
    if isinstance(given, list):
        given = {str(one.get("id")): one for one in given if isinstance(one, dict)}
    found = {}
    for name in QUESTIONS:
        answer = given.get(name) if isinstance(given, dict) else None
        if isinstance(answer, dict):
            numbers = (_number(answer.get(key)) for key in ("noul", "probability", "score"))
            if (number := next((n for n in numbers if n is not None), None)) is not None:
                found[name] = _clamped(number)
    return found


def _number(value: Any) -> float | None:
    return value if type(value) in (int, float) and -1e15 < value < 1e15 else None


def _clamped(number: float) -> float:
    return min(max(float(number), 0.0), 1.0)
