"""One POST to a model's service. The key goes into a header, and is taken out of all else."""

import asyncio
import ipaddress
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache
from time import time
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from beacon_index.model import UserError, one_line

if TYPE_CHECKING:
    from ssl import SSLContext

Report = Callable[[str], None]
_MOST_READ = 2 << 20
_BUSY = (429, 529)
_ABOUT_THIS_REQUEST = (400, 413, 422)
_ATTEMPTS = 5
_FIRST_WAIT, _LONGEST_WAIT = 1.0, 60.0
_SHORTEST_SECRET = 8


class ServiceError(UserError):
    """Another request would fare no better."""


class UnusableError(UserError):
    """This request was refused, or its reply makes no sense."""


@dataclass(frozen=True)
class Service:
    url: str
    model: str
    timeout: float
    key: str = field(default="", repr=False)
    key_source: str = ""
    """The variable that has the key, or should have."""
    needs_key: bool = False
    key_header: str = "Authorization"
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def is_local(self) -> bool:
        name = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return name == "localhost"

    def check(self) -> None:
        """Nothing leaves for a service that is bound to turn it away."""
        if self.needs_key and not self.key:
            raise ServiceError(f"{self.host} needs a key; put it in {self.key_source}.")
        if not re.fullmatch(r"[!-~]*", self.key):
            raise ServiceError(f"{self.key_source} has characters that no key has; set it again.")

    def written(self, body: object) -> str:
        """The body as it is shown and sent."""
        return self._without_key(json.dumps(body, ensure_ascii=False, indent=1))

    async def post(self, body: str, report: Report) -> dict[str, Any]:
        self.check()
        attempt = 1
        while True:
            status, retry_after, text = await self._exchange(body)
            # OpenAI also answers 429 when the money has run out, which no wait will mend.
            if status not in _BUSY or "insufficient_quota" in text:
                break
            wait = _seconds(retry_after, otherwise=_FIRST_WAIT * 2 ** (attempt - 1))
            if attempt == _ATTEMPTS or wait > _LONGEST_WAIT:
                raise ServiceError(f"{self.host} is busy ({status}); try again in {wait:.0f} s.")
            report(f"{self.host} is busy ({status}); trying again in {wait:.0f} s.")
            await asyncio.sleep(wait)
            attempt += 1
        reply = self._parsed(text)
        if not 200 <= status < 300:
            raise self._refusal(status, reply or {})
        if reply is None:
            raise UnusableError(f"{self.host} did not answer in JSON; check the endpoint.")
        return reply

    async def _exchange(self, body: str) -> tuple[int, str, str]:
        import httpx

        headers = {"Content-Type": "application/json", **self.headers}
        if self.key:
            headers[self.key_header] = "Bearer " * (self.key_header == "Authorization") + self.key
        content, received = body.encode(errors="replace"), bytearray()
        try:
            async with (
                asyncio.timeout(self.timeout),
                # What is meant for this machine must not leave it through a proxy.
                httpx.AsyncClient(
                    timeout=None, trust_env=not self.is_local, verify=_tls()
                ) as client,
                client.stream("POST", self.url, content=content, headers=headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > _MOST_READ:
                        raise UnusableError(f"{self.host} sent over 2 MiB; check the endpoint.")
        except TimeoutError:
            raise ServiceError(
                f"{self.host} did not answer in {self.timeout:g} s; try again, or allow it longer."
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ImportError, ValueError) as error:
            cause = one_line(self._without_key(str(error))).rstrip(".") or type(error).__name__
            raise ServiceError(f"Cannot reach {self.host} ({cause}); check the endpoint.") from None
        retry_after = response.headers.get("retry-after", "")
        return response.status_code, retry_after, received.decode(errors="replace")

    def _parsed(self, text: str) -> dict[str, Any] | None:
        try:
            # Written out again first, since JSON has several spellings of one key.
            plain = json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace")
            reply = json.loads(self._without_key(plain.decode()))
        except (ValueError, RecursionError):
            return None
        return reply if isinstance(reply, dict) else None

    def _refusal(self, status: int, reply: dict[str, Any]) -> UserError:
        if status == 401:
            # The service's own words are left out: they often quote a part of the key.
            remedy = "check" if self.key else "put one in"
            return ServiceError(f"{self.host} wants a valid key (401); {remedy} {self.key_source}.")
        detail = reply.get("error") or reply.get("detail") or reply
        message = detail.get("message") if isinstance(detail, dict) else detail
        said = f": {one_line(str(message)).rstrip('.')}" if message else ""
        answer = f"{self.host} answered {status}{said}"
        if status in _ABOUT_THIS_REQUEST:
            return UnusableError(f"{answer}; check the model's name and limits.")
        if status in (402, 429):
            return ServiceError(f"{answer}; check the account's credit.")
        remedy = "try again later" if status >= 500 else "check the endpoint and the model"
        return ServiceError(f"{answer}; {remedy}.")

    def _without_key(self, text: str) -> str:
        if len(self.key) < _SHORTEST_SECRET:
            return text  # A word that a local server takes in place of a key.
        return text.replace(json.dumps(self.key)[1:-1], "[REDACTED]")


def first_set(environment: Mapping[str, str], *names: str) -> tuple[str, str]:
    """The first of the variables that is not blank, and its value; else the first, and ""."""
    values = ((name, environment.get(name, "").strip()) for name in names)
    return next((found for found in values if found[1]), (names[0], ""))


@cache
def _tls() -> "SSLContext":
    """Reading the certificates takes longer than a local request."""
    import httpx

    return httpx.create_ssl_context()


def _seconds(retry_after: str, otherwise: float) -> float:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time(), 0)
    return otherwise
