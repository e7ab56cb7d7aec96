"""Evaluations, in a database of their own that exists only once there is one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import BaseModel

from beacon_adapters.llm.evaluator import QUESTIONS, RUBRIC_VERSION
from beacon_index.model import Project, UserError, rfc3339
from beacon_index.sqlite.database import Database
from beacon_tui.lessons.retrieval.documents import Document, present

_MIGRATIONS = (
    """CREATE TABLE evaluations (
        id TEXT PRIMARY KEY, updated_at INTEGER NOT NULL, evaluation TEXT NOT NULL
    )""",
)


class Evaluation(BaseModel):
    id: str
    project: Project
    trace_id: str
    title: str
    harness: str
    event_ids: list[str]
    evaluator: str
    rubric_hash: str
    request: str
    """A digest of the endpoint and the text, which tells whether asking again is any use."""
    created_at: int
    updated_at: int
    model: str = ""
    probabilities: dict[str, float] = {}
    score: float = 0
    cost: float = 0
    usage: dict[str, int | float] = {}
    error: str = ""
    candidate_id: str = ""
    reason: str = ""
    """Why it was promoted, or was not."""

    @property
    def status(self) -> str:
        return "failed" if self.error else "completed"

    def mentions(self, query: str) -> bool:
        fields = "\n".join([self.id, self.trace_id, self.title, self.evaluator, self.status])
        return all(word in fields.lower() for word in query.lower().split())

    def document(self) -> Document:
        """Under Beacon's keys, and `promoted`, `reason` and `candidate_id`."""
        trace = {"id": self.trace_id, "title": self.title, "harness": {"name": self.harness}}
        return {
            "schema_version": "beacon.learning.v1",
            "id": self.id,
            "project": present(**self.project.model_dump()),
            "status": self.status,
            "rubric_version": RUBRIC_VERSION,
            "rubric_hash": self.rubric_hash,
            "evaluator": self.evaluator,
            "trace": trace | {"event_ids": self.event_ids},
            "promoted": bool(self.candidate_id),
            **({} if self.error else {"score": self.score}),
            **present(
                evaluator_model=self.model,
                questions=[
                    {"id": name, "prompt": QUESTIONS[name].prompt, "probability": probability}
                    for name, probability in self.probabilities.items()
                ],
                cost_estimate_usd=self.cost,
                usage=self.usage,
                error=self.error,
                reason=self.reason,
                candidate_id=self.candidate_id,
            ),
            "created_at": rfc3339(self.created_at),
            "updated_at": rfc3339(self.updated_at),
        }


class Records:
    def __init__(self, data: Path) -> None:
        self.path = data / "evaluations.db"

    def all(self) -> list[Evaluation]:
        """The newest first."""
        return self._select("ORDER BY updated_at DESC, id")

    def find(self, evaluation_id: str) -> Evaluation | None:
        return next(iter(self._select("WHERE id = ?", evaluation_id)), None)

    def get(self, any_id: str) -> Evaluation:
        """By its own id, or its trace's."""
        where = "WHERE ? IN (id, json_extract(evaluation, '$.trace_id')) ORDER BY updated_at DESC"
        if found := self._select(where, any_id):
            return found[0]
        raise UserError(
            f"evaluation not found: {any_id}; `beacon-tui memory evaluations list` has the ids."
        )

    def save(self, evaluation: Evaluation) -> None:
        with self._opened() as db:
            values = (evaluation.id, evaluation.updated_at, evaluation.model_dump_json())
            db.run("INSERT OR REPLACE INTO evaluations VALUES (?, ?, ?)", *values)

    def _select(self, clause: str, *values: str) -> list[Evaluation]:
        if not self.path.exists():
            return []
        with self._opened() as db:
            rows = db.run(f"SELECT evaluation FROM evaluations {clause}", *values)
            return [Evaluation.model_validate_json(text) for (text,) in rows]

    @contextmanager
    def _opened(self) -> Iterator[Database]:
        with closing(Database(self.path, _MIGRATIONS, precious=True)) as db:
            yield db
