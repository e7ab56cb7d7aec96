"""A JSON request to a model's service. The key is sent in a header, and redacted elsewhere."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from beacon_adapters import http
from beacon_adapters.http import Key, ServiceError, UnusableError
from beacon_index.model import UserError, one_line

Report = Callable[[str], None]
_ABOUT_THIS_REQUEST = (400, 413, 422)
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Service:
    url: str
    model: str
    timeout: float
    key: Key
    needs_key: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def host(self) -> str:
        return http.host_of(self.url)

    @property
    def is_local(self) -> bool:
        return http.is_local(self.url)

    @property
    def facts(self) -> list[tuple[str, str]]:
        is_plain = self.url.lower().startswith("http:")
        road = " (this machine)" if self.is_local else " (not encrypted)" * is_plain
        missing = f"none: {self.key.source} is not set" if self.needs_key else "none"
        return [
            ("Endpoint", self.url + road),
            ("Model", self.model),
            ("Key", f"from {self.key.source}" if self.key.value else missing),
        ]

    def readable(self, body: str) -> str:
        """The body as it is sent, except that a string's line breaks break the line."""
        return re.sub(r"\\.", lambda escape: "\n" if escape[0] == r"\n" else escape[0], body)

    def check(self) -> None:
        """Raise before anything is sent, if the service is bound to refuse the key."""
        if self.needs_key and not self.key.value:
            raise ServiceError(f"{self.host} needs a key; put it in {self.key.source}.")
        self.key.check()

    def written(self, body: object) -> str:
        """The body as it is shown and sent."""
        return self._without_key(json.dumps(body, ensure_ascii=False, indent=1))

    async def post(self, body: str, report: Report) -> dict[str, Any]:
        self.check()
        status, text, _ = await http.post(
            self.url,
            body,
            self.key,
            headers={"Content-Type": "application/json", **self.headers},
            timeout=self.timeout,
            report=report,
            # OpenAI also answers 429 when the credit has run out, and then waiting is no use.
            is_busy=lambda got: got.status in http.PASSING and "insufficient_quota" not in got.text,
        )
        reply = self._parsed(text)
        if not 200 <= status < 300:
            raise self._refusal(status, reply or {})
        if reply is None:
            raise UnusableError(f"{self.host} did not answer in JSON; check the endpoint.")
        return reply

    def _parsed(self, text: str) -> dict[str, Any] | None:
        try:
            # JSON can escape any character, so the text is normalised before the key is sought.
            plain = json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace")
            reply = json.loads(self._without_key(plain.decode()))
        except (ValueError, RecursionError):
            return None
        return reply if isinstance(reply, dict) else None

    def _refusal(self, status: int, reply: dict[str, Any]) -> UserError:
        if status == 401:
            # The service's own words are left out: they often quote a part of the key.
            remedy = "check" if self.key.value else "put one in"
            return ServiceError(f"{self.host} wants a valid key (401); {remedy} {self.key.source}.")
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
        # A short key is a placeholder word for a local server, and may occur in ordinary text.
        return text if len(self.key.value) < _SHORTEST_SECRET else self.key.redact(text)
