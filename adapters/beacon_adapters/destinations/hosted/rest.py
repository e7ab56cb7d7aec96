"""What the stores with a JSON API and a key have in common."""

import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar
from urllib.parse import quote, urlencode

from pydantic import AfterValidator, StringConstraints

from beacon_adapters import http
from beacon_adapters.destinations.hosted.records import HostedMemory, refusal
from beacon_index.model import UserError

_MOST_MIB = 64
"""A page holds other people's records too, of any length."""
Read = TypeVar("Read")


def _private(url: str) -> str:
    if http.checked_address(url).lower().startswith("http:") and not http.is_local(url):
        raise ValueError("start it with https://, or the key would travel in the clear")
    return url.rstrip("/")


def shaped(pattern: str, remedy: str) -> AfterValidator:
    """Unlike pydantic's own check, this says what to write."""

    def checked(text: str) -> str:
        if not re.fullmatch(pattern, text := text.strip()):
            raise ValueError(remedy)
        return text

    return AfterValidator(checked)


Address = Annotated[str, AfterValidator(_private)]
Variable = Annotated[str, StringConstraints(min_length=1), AfterValidator(http.checked_variable)]


class Api:
    def __init__(self, url: str, key: http.Key, headers: Mapping[str, str], timeout: float) -> None:
        self._url, self._key, self._timeout = url, key, timeout
        self._headers = {"content-type": "application/json", **headers}

    async def call(
        self,
        method: str,
        read: Callable[[Any], Read],
        record_id: str = "",
        *,
        query: Mapping[str, str | None] | None = None,
        body: Mapping[str, Any] | None = None,
    ) -> Read:
        """Gives the reply's JSON to `read`. Raises `Missing` if there is no such record."""
        asked = urlencode({name: value for name, value in (query or {}).items() if value})
        url = (
            self._url
            + f"/{quote(record_id, safe='')}" * bool(record_id)
            + f"?{asked}" * bool(asked)
        )
        text, host = json.dumps(body) if body else "", http.host_of(url)
        reply = await http.request(
            method, url, text, self._key, self._headers, self._timeout, most_mib=_MOST_MIB
        )
        if reply.status == 404 and record_id:
            raise Missing(f"{host} no longer has {record_id}; it will be tried again.")
        if not 200 <= reply.status < 300:
            said = self._key.redact(_complaint(reply.text))
            raise refusal(host, reply, said, f"check {self._key.source} and what it may do")
        try:
            return read(json.loads(reply.text or "null"))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise http.UnusableError(f"{host} sent a reply that we cannot read.") from None


class Missing(UserError):
    pass


class KeyedMemory(HostedMemory):
    url: Address
    key_env: Variable
    """The environment variable that holds the key."""

    def inside_harness(self, home: Path) -> Self | None:
        return self if http.first_set(os.environ, self.key_env)[1] else None

    def api(self, path: str, key_header: str, headers: Mapping[str, str]) -> Api:
        key = http.Key(http.first_set(os.environ, self.key_env)[1], self.key_env, key_header)
        key.require()
        return Api(self.url + path, key, headers, self.timeout)


def _complaint(text: str) -> str:
    """Anthropic's reason is in `error.message`, and Devin's in `detail`."""
    try:
        said = json.loads(text)
        return str(said.get("detail") or said["error"]["message"])
    except (ValueError, LookupError, TypeError, AttributeError):
        return text
