"""Times are whole microseconds since the epoch; 0 means not recorded."""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

SECOND = 1_000_000
Clock = Callable[[], int]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_YEAR_3000 = 32_503_680_000 * SECOND


def now() -> int:
    return time.time_ns() // 1000


def parse_time(value: object) -> int:
    """Read RFC 3339 text, or a count of seconds or milliseconds."""
    moment: float = 0
    if isinstance(value, str):
        try:
            parsed = datetime.fromisoformat(value.strip().upper())
        except ValueError:
            return 0
        moment = (
            (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)) - _EPOCH
        ) // _MICROSECOND
    elif isinstance(value, int | float):
        moment = value * (1000 if value > 1e11 else SECOND)
    return int(moment) if 0 < moment < _YEAR_3000 else 0


def rfc3339(moment: int) -> str:
    return (_EPOCH + moment * _MICROSECOND).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def local(moment: int) -> datetime:
    return datetime.fromtimestamp(moment / SECOND)


def day_of(moment: int) -> date:
    return local(moment).date()
