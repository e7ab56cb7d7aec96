from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from beacon_index.model import Lesson

Send = Callable[[Lesson], Awaitable[None]]
"""Delivers a live lesson, or withdraws one that is no longer live. Raises if it could not."""


class Destination(Protocol):
    @property
    def name(self) -> str: ...

    def connect(self) -> AbstractAsyncContextManager[Send]: ...
