"""What every HTTP caller shares: addresses, keys, proxies and retries.

The settings import this module, so anything slow to import is imported where it is used.
"""

import ipaddress
import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from beacon_index.model import UserError, one_line

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpx2 import AsyncClient

BUSY = (429, 529)
PASSING = (408, 409, 429, *range(500, 600))
"""The answers after which the vendors' own SDKs try again."""
_ATTEMPTS = 5
_LONGEST_WAIT = 60
_MOST_MIB = 2


class ServiceError(UserError):
    """Other requests to this service would fail too."""


class UnusableError(UserError):
    """This request was refused, or its reply makes no sense. Others may succeed."""


class BusyError(ServiceError):
    def __init__(self, host: str, status: int, seconds: float) -> None:
        super().__init__(f"{host} is busy ({status}); try again in {seconds:.0f} s.")
        self.seconds = seconds


@dataclass(frozen=True)
class Key:
    value: str = field(default="", repr=False)
    source: str = ""
    """The variable that has the key, or should have."""
    header: str = "Authorization"
    scheme: str = "Bearer"

    def check(self) -> None:
        if not re.fullmatch(r"[!-~]*", self.value):
            raise ServiceError(f"{self.source} has characters that no key has; set it again.")

    def require(self) -> None:
        if not self.value:
            raise ServiceError(f"{self.source} is not set; put the key in it and start again.")
        self.check()

    @property
    def headers(self) -> dict[str, str]:
        self.check()  # The HTTP library would quote a bad header in its error.
        scheme = f"{self.scheme} " if self.header == "Authorization" else ""
        return {self.header: scheme + self.value} if self.value else {}

    def redact(self, text: str) -> str:
        """Take the key out, both as it is and as JSON spells it."""
        for spelling in filter(None, dict.fromkeys([json.dumps(self.value)[1:-1], self.value])):
            text = text.replace(spelling, "[REDACTED]")
        return text


class Reply(NamedTuple):
    status: int
    text: str
    retry_after: str


def first_set(environment: Mapping[str, str], *names: str) -> tuple[str, str]:
    """The name and value of the first variable that is not blank; else the first name, and ""."""
    values = ((name, environment.get(name, "").strip()) for name in names)
    return next((found for found in values if found[1]), (names[0], ""))


def checked_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*|", name):
        raise ValueError("name an environment variable in capitals, and not the key itself")
    return name


def whole_address(url: str) -> str:
    """Errors do not repeat it."""
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or not url.isprintable() or " " in url:
        raise ValueError("write a whole address, such as http://127.0.0.1:8080/v1")
    return url


def checked_address(url: str) -> str:
    """The address is shown and stored, so it may hold no key."""
    parts = urlsplit(whole_address(url))
    if "@" in parts.netloc or re.search(r"(?i)(key|token|secret|password|sig)=", parts.query):
        raise ValueError("take the key out of the address, and put it in an environment variable")
    return url


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def is_local(url: str) -> bool:
    name = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def client(url: str, key: Key, **options: Any) -> "AsyncClient":
    """Sends the key, follows no redirect, and uses no proxy for an address on this machine."""
    from httpx2 import AsyncClient

    return AsyncClient(headers=key.headers, trust_env=not is_local(url), verify=_tls(), **options)


def retry_wait(failures: int, retry_after: str = "") -> float:
    """Seconds until the next try: what a Retry-After header asks for, or else 1, 2, 4 and so on."""
    from email.utils import parsedate_to_datetime

    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return 1 << min(failures - 1, 20)


async def post(
    url: str,
    body: str,
    key: Key,
    *,
    headers: Mapping[str, str],
    timeout: float,
    report: Callable[[str], None],
    is_busy: Callable[[Reply], bool] = lambda reply: reply.status in PASSING,
) -> Reply:
    """Tries again while the service is busy, and reports each wait. `timeout` is for each try."""
    import asyncio

    failures = 0
    while is_busy(reply := await request("POST", url, body, key, headers, timeout)):
        failures += 1
        wait = retry_wait(failures, reply.retry_after)
        if failures == _ATTEMPTS or wait > _LONGEST_WAIT:
            if reply.status not in BUSY:
                return reply  # What it says may name the cause.
            raise BusyError(host_of(url), reply.status, wait)
        report(f"{host_of(url)} is busy ({reply.status}); trying again in {wait:.0f} s.")
        await asyncio.sleep(wait)
    return reply


async def request(
    method: str,
    url: str,
    body: str,
    key: Key,
    headers: Mapping[str, str],
    timeout: float,
    *,
    most_mib: int = _MOST_MIB,
) -> Reply:
    """One try, for a caller that has its own way to try again."""
    import asyncio

    from httpx2 import HTTPError, InvalidURL

    host, content, received = host_of(url), body.encode(errors="replace"), bytearray()
    try:
        async with (
            asyncio.timeout(timeout),
            client(url, key, timeout=None) as http,
            http.stream(method, url, content=content, headers=headers) as response,
        ):
            async for chunk in response.aiter_bytes():
                received += chunk
                if len(received) > most_mib << 20:
                    raise UnusableError(f"{host} sent over {most_mib} MiB; check the endpoint.")
    except TimeoutError:
        raise ServiceError(
            f"{host} did not answer in {timeout:g} s; try again, or allow it longer."
        ) from None
    except (HTTPError, InvalidURL, OSError, ImportError, ValueError) as error:
        cause = one_line(key.redact(str(error))).rstrip(".") or type(error).__name__
        raise ServiceError(f"Cannot reach {host} ({cause}); check the endpoint.") from None
    text = received.decode(errors="replace")
    return Reply(response.status_code, text, response.headers.get("retry-after", ""))


@cache
def _tls() -> "SSLContext":
    """Reading the certificates takes longer than a local request."""
    from httpx2 import create_ssl_context

    return create_ssl_context()
