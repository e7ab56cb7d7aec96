"""The commands that score sessions with an evaluator, and show the results."""

import os
import re
from typing import TYPE_CHECKING, Annotated

import typer

from beacon_tui.cli.common import (
    AsJson,
    BeaconCommand,
    DryRun,
    Page,
    Query,
    Yes,
    caught_up,
    group,
    open_workspace,
    paged,
    print_block,
    print_json,
    print_row,
    warn,
    warn_none_found,
    warn_of,
)
from beacon_tui.cli.consent import agree, disclose
from beacon_tui.cli.lessons import drafting
from beacon_tui.cli.lessons.memory import AllProjects, Id, Ignored, Limit, Project
from beacon_tui.limits import bounded

if TYPE_CHECKING:
    from beacon_index.model import Trace
    from beacon_tui.lessons.assist.evaluate import EvaluationPlan
    from beacon_tui.lessons.assist.records import Evaluation
    from beacon_tui.lessons.retrieval.documents import Document
    from beacon_tui.workspace import Workspace

_LIMITS = 50, 500  # The default and the maximum.
app = group("Ask an optional model to score sessions, find lessons or improve a draft.")
app.add_typer(drafting.app)

Endpoint = Annotated[str, typer.Option(metavar="URL", help="In place of the vendor's own.")]
Model = Annotated[str, typer.Option(metavar="NAME", help="The evaluator's model.")]
# Beacon's scripts may pass a key. Other users can read a command line, so help does not offer it.
Key = Annotated[str, typer.Option(hidden=True)]
Time = Annotated[str, typer.Option(metavar="TIME", help="By last activity; RFC 3339 or a date.")]
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}
_SPAN = r"(\d+(?:\.\d+)?)(ms|s|m|h|$)"


@app.command(cls=BeaconCommand)
def run(
    context: typer.Context,
    trace_id: Annotated[str, typer.Option("--trace", help="Only this session.")] = "",
    query: Annotated[str, typer.Option("--query", "-q", help="As for `traces list`.")] = "",
    harness: Annotated[str, typer.Option(help="Only this harness's sessions.")] = "",
    since: Time = "",
    until: Time = "",
    limit: Limit = 25,
    page: Page = 1,
    project: Annotated[
        str | None, typer.Option(metavar="DIR", help="File the results here; it selects nothing.")
    ] = None,
    evaluator: Annotated[str, typer.Option(metavar="jev|subq", help="By default jev.")] = "",
    jev_endpoint: Endpoint = "",
    jev_model: Model = "",
    jev_api_key: Key = "",
    subq_endpoint: Endpoint = "",
    subq_model: Model = "",
    subq_api_key: Key = "",
    timeout: Annotated[str, typer.Option(help="For each request.")] = "10s",
    cost_per_trace: Annotated[
        float | None,
        typer.Option("--cost-per-trace", "--jev-cost-per-trace", help="In US dollars: 0.00035."),
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Also those scored before.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Score sessions with Jev or SubQ, and draft a candidate from each that scores well."""
    from beacon_adapters.llm.evaluator import COST_PER_TRACE, choose
    from beacon_index.checkout.projects import absolute, project_at
    from beacon_index.model import UserError
    from beacon_tui.lessons.assist import evaluate

    price = COST_PER_TRACE if cost_per_trace is None else cost_per_trace
    if not 0 <= price <= 1000:
        raise UserError("--cost-per-trace is out of range; give dollars, such as 0.00035.")
    flags = {
        "--evaluator": evaluator,
        "--jev-endpoint": jev_endpoint,
        "--jev-model": jev_model,
        "--jev-api-key": jev_api_key,
        "--subq-endpoint": subq_endpoint,
        "--subq-model": subq_model,
        "--subq-api-key": subq_api_key,
    }
    chosen = choose(os.environ, flags, _seconds(timeout), price)
    first, last = _moment("--since", since, "00:00"), _moment("--until", until, "23:59:59.999999")
    workspace = caught_up(context)
    traces = [
        trace
        for trace in _selected(workspace, trace_id, query)
        if trace.harness.startswith(harness.strip().lower().replace("-", "_"))
        and first <= trace.updated_at <= (last or trace.updated_at)
    ]
    plan = evaluate.plan(
        workspace,
        chosen,
        paged(traces, page, bounded(limit, *_LIMITS)),
        project=project_at(absolute(project)) if project else None,
        again=again,
        running=bool(trace_id),
    )
    warn_of([f"Skipped {trace.id}: {why}." for trace, why in plan.skipped])
    if not plan.submissions:
        warn("Nothing to evaluate" + ("; see --again and --page." if traces else "."))
    if dry_run and as_json:
        print_json(_summary(workspace, plan, dry_run=True) | {"previews": _previews(plan)})
    elif dry_run and plan.submissions:
        disclose(plan.disclosure)
    elif not dry_run:
        _send(workspace, plan, yes, as_json)


@app.command("list", cls=BeaconCommand)
def list_evaluations(
    context: typer.Context,
    query: Query = "",
    project: Project = None,
    all_projects: AllProjects = False,
    limit: Limit = 25,
    page: Page = 1,
    as_json: AsJson = False,
) -> None:
    """List evaluations, the newest first."""
    from beacon_tui.lessons.assist.records import Records

    workspace = open_workspace(context)
    stored = Records(workspace.places.data).all()
    here = workspace.lessons.project_map.scope(project, {one.project for one in stored})
    matched = [x for x in stored if (all_projects or x.project.id in here) and x.mentions(query)]
    shown = paged(matched, page, bounded(limit, *_LIMITS))
    if as_json:
        print_json([one.document() for one in shown])
        return
    for one in shown:
        _print_result(one)
    if not shown:
        warn_none_found(all_projects)


@app.command(cls=BeaconCommand)
def show(
    context: typer.Context, evaluation_id: Id, project: Ignored = None, as_json: AsJson = False
) -> None:
    """Show an evaluation, by its id or its session's."""
    from beacon_tui.lessons.assist.records import Records

    found = Records(open_workspace(context).places.data).get(evaluation_id)
    if as_json:
        print_json(found.document())
        return
    print_row(found.id, found.status, found.evaluator, found.model)
    print_row(found.trace_id, found.title)
    for name, number in (
        {} if found.error else found.probabilities | {"score": found.score}
    ).items():
        print_block(f"{number:.2f}  {name}")
    print_row(*filter(None, [found.error or found.reason, found.candidate_id]))


def _send(workspace: "Workspace", plan: "EvaluationPlan", yes: bool, as_json: bool) -> None:
    import asyncio

    from beacon_index.model import UserError
    from beacon_tui.lessons.assist import evaluate
    from beacon_tui.lessons.retrieval.documents import candidate_document

    results: list[Evaluation] = []

    async def collect() -> None:
        async for result in evaluate.run(workspace, plan, warn):
            results.append(result)
            if not as_json:
                _print_result(result)

    if plan.submissions:
        agree(plan.disclosure, yes)
    trouble = ""
    try:
        asyncio.run(collect())
    except UserError as error:
        trouble = (
            f"Stopped after {len(results)} of {len(plan.submissions)}, which are kept. {error}"
        )
    if as_json:
        made = map(
            workspace.lessons.find, dict.fromkeys(x.candidate_id for x in results if x.candidate_id)
        )
        print_json(
            _summary(workspace, plan, dry_run=False)
            | {"evaluations": [result.document() for result in results]}
            | {"candidates": [candidate_document(lesson) for lesson in made if lesson]}
            | ({"stopped": trouble} if trouble else {})
        )
    failed = sum(bool(result.error) for result in results)
    if trouble or failed:
        raise UserError(trouble or f"{failed} of {len(results)} failed; run again to retry those.")


def _summary(workspace: "Workspace", plan: "EvaluationPlan", *, dry_run: bool) -> "Document":
    from beacon_tui.lessons.assist.records import Records

    return {
        "dry_run": dry_run,
        "store_path": str(Records(workspace.places.data).path),
        "endpoint": plan.evaluator.service.url,
        "trace_count": len(plan.submissions),
        "estimated_calls": len(plan.submissions),
        "estimated_cost_usd": plan.cost,
        "skipped": [{"trace_id": trace.id, "reason": why} for trace, why in plan.skipped],
    }


def _previews(plan: "EvaluationPlan") -> "list[Document]":
    from beacon_tui.lessons.retrieval.documents import present

    return [
        {
            "trace_id": one.trace.id,
            "title": one.blank.title,
            "event_count": one.trace.events,
            "estimated_calls": 1,
            "estimated_cost_usd": plan.evaluator.cost_per_trace,
            "project": present(**one.blank.project.model_dump()),
            "request": one.body,
        }
        for one in plan.submissions
    ]


def _selected(workspace: "Workspace", trace_id: str, query: str) -> "list[Trace]":
    history = workspace.history
    traces = [history.trace(trace_id)] if trace_id else history.traces()
    if not query.strip():
        return traces
    warn_of(list(workspace.search.remarks(query)))
    return workspace.search.select(traces, query)


def _print_result(result: "Evaluation") -> None:
    score = "failed" if result.error else f"{result.score:.2f}"
    print_row(result.id, score, result.trace_id, result.error or result.reason)


def _seconds(written: str) -> float:
    from beacon_index.model import UserError

    text = written.strip().lower()
    seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_SPAN, text))
    if re.sub(_SPAN, "", text) or not 0 < seconds <= 3600:
        raise UserError("--timeout is not a length of up to an hour; write one such as 10s or 2m.")
    return seconds


def _moment(flag: str, written: str, time_of_a_day: str) -> int:
    from beacon_index.model import UserError, parse_time

    text = written.strip()
    moment = parse_time(text if ":" in text else f"{text}T{time_of_a_day}")
    if text and not moment:
        raise UserError(f"{flag} is not a time; write one such as 2026-01-31T09:00:00Z.")
    return moment
