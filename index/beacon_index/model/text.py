import hashlib

TEXT_LIMIT = 128_000
MASK = "[REDACTED]"
"""What stands where a secret was."""
_GAP = "\n[… middle left out …]\n"


def clip(text: str, limit: int = TEXT_LIMIT) -> str:
    """Keep the head and the tail: a command says what it does first and how it ended last."""
    if len(text) <= limit + len(_GAP):
        return text
    return text[: limit // 2] + _GAP + text[-(limit // 2) :]


def one_line(text: str, limit: int = 200) -> str:
    flat = " ".join(text.lstrip()[: limit * 4].split())
    return flat if len(flat) <= limit else flat[: limit - 1].rstrip() + "…"


def first_text(value: object, keys: tuple[str, ...]) -> str:
    """The first of these keys that holds text, in JSON that may be of any shape."""
    found = map(value.get, keys) if isinstance(value, dict) else ()
    return next((text for text in found if text and isinstance(text, str)), "")


def digest(*parts: str, length: int = 16) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:length]


def stable_id(trace_id: str | None, event_id: str | None) -> str:
    """An event's id outside its history. It gives away nothing of a session that is forgotten."""
    return digest(str(trace_id), str(event_id), length=32)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(milliseconds: float) -> str:
    seconds = milliseconds / 1000
    if seconds < 60:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def amount(count: int) -> str:
    if count >= 1_000_000:
        return f"{count / 1_000_000:.1f}M"
    return f"{count / 1000:.0f}k" if count >= 1000 else str(count)
