"""Finding lessons by what they mean, for users who turn on `recall.semantic`."""

import sqlite3
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from operator import mul
from pathlib import Path

from beacon_index.model import Lesson, UserError, digest
from beacon_index.recall.cards import RecallQuery
from beacon_index.recall.lesson_index import Hit

Embedder = Callable[[list[str]], Iterable[Iterable[float]]]
"""Gives a vector of length 1 for each text."""

_MODEL = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = "onnx/model.onnx"
_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_DIMENSIONS = 384
_READ = 2000
"""In characters, which is more than the model takes in."""
_RELATED = 0.15
_WORDS_IN_A_TASK = 0.25
_WORDS_IN_A_FAILURE = 5.0


class Meanings:
    """Vectors are kept by the hash of their text, in a file that may be lost at any time."""

    def __init__(self, embed: Embedder, data: Path) -> None:
        self._embed, self._path = embed, data / "vectors.db"
        self._vectors = self._saved()

    def closeness(self, text: str, lessons: Sequence[Lesson]) -> dict[str, float]:
        """The cosine between the text and each lesson, by its id."""
        texts = {lesson.id: _text(lesson) for lesson in lessons}
        keys = {text: digest(_MODEL, text, length=32) for text in texts.values()}
        new = [text for text, key in keys.items() if key not in self._vectors]
        asked, *made = (array("f", vector) for vector in self._embed([text[:_READ], *new]))
        if new:
            self._save({keys[text]: vector for text, vector in zip(new, made, strict=True)})
        return {
            lesson_id: sum(map(mul, asked, self._vectors[keys[text]]))
            for lesson_id, text in texts.items()
        }

    def _saved(self) -> "dict[str, array[float]]":
        try:
            with closing(self._connect()) as db:
                rows = db.execute("SELECT hash, vector FROM vectors")
                return {key: array("f", vector) for key, vector in rows}
        except (sqlite3.OperationalError, OSError):
            return {}
        except sqlite3.DatabaseError:
            self._path.unlink(missing_ok=True)
            return {}

    def _save(self, vectors: "dict[str, array[float]]") -> None:
        self._vectors |= vectors
        with suppress(sqlite3.Error, OSError), closing(self._connect()) as db, db:
            db.executemany("REPLACE INTO vectors VALUES (?, ?)", vectors.items())

    def _connect(self) -> sqlite3.Connection:
        self._path.touch(0o600)
        db = sqlite3.connect(self._path, timeout=0.25)
        db.execute("CREATE TABLE IF NOT EXISTS vectors (hash TEXT PRIMARY KEY, vector BLOB)")
        return db


def fused(
    by_words: Sequence[Hit], closeness: Mapping[str, float], question: RecallQuery
) -> list[Hit]:
    """Combines both scores. Words count for more in an error, and meaning in a task."""
    weight = _WORDS_IN_A_FAILURE if question.is_failure else _WORDS_IN_A_TASK
    scores = {lesson_id: near for lesson_id, near in closeness.items() if near >= _RELATED}
    for lesson_id, score in by_words:
        scores[lesson_id] = closeness.get(lesson_id, 0) + weight * score**2
    return sorted(map(Hit._make, scores.items()), key=lambda hit: -hit.score)


def load_model(data: Path) -> Embedder:
    """Downloads what is missing of the model. Once it is whole, the network is left alone."""
    try:
        import fastembed.common.model_description as described
        from fastembed import TextEmbedding
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise UserError(
            "recall.semantic is on but fastembed is not installed, so lessons are found by their "
            "words alone; install `beacon-tui[semantic]`."
        ) from error
    folder = data / "models" / _MODEL.partition("/")[2]
    # These libraries raise errors of many kinds, and none is a reason to stop searching.
    try:
        for name in (*_FILES, _WEIGHTS):
            if not (folder / name).exists():
                hf_hub_download(_MODEL, name, local_dir=folder, token=False)
    except Exception as error:
        raise UserError(
            f"Cannot download {_MODEL} ({type(error).__name__}), so lessons are found by their "
            "words alone; check the network and the disk, or turn off recall.semantic."
        ) from error
    try:
        if all(known["model"] != _MODEL for known in TextEmbedding.list_supported_models()):
            source, mean = described.ModelSource(hf=_MODEL), described.PoolingType.MEAN
            TextEmbedding.add_custom_model(_MODEL, mean, True, source, _DIMENSIONS, _WEIGHTS)
        model = TextEmbedding(_MODEL, str(folder), specific_model_path=str(folder))
    except Exception as error:
        raise UserError(
            f"Cannot load {_MODEL} ({type(error).__name__}), so lessons are found by their words "
            f"alone; delete {folder} to have it downloaded again."
        ) from error
    return lambda texts: model.embed(texts, batch_size=16)


def _text(lesson: Lesson) -> str:
    content = lesson.content
    return "\n".join([content.title, content.applicability, content.body, *content.tags])[:_READ]
