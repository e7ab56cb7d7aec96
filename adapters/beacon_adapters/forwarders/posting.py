"""What the HTTP receivers share, and the plainest of them: a POST of JSON lines."""

import json
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, model_validator

from beacon_adapters import http
from beacon_adapters.forwarders.base import (
    BatchRefusedError,
    Log,
    Refusal,
    Send,
    UnavailableError,
)
from beacon_index.model import UserError, one_line
from beacon_index.model.text import MASK

_TIMEOUT_SECONDS = 30
_ABOUT_THE_BATCH = (400, 413, 422)
_HEADER_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_SECRET_HEADER = re.compile(r"(?i)auth|token|key|secret|password|cookie")
_OUR_HEADERS = ("content-length", "content-encoding", "transfer-encoding")
_RANDOM_WORD = re.compile(r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{20,}")
_SHORTEST_SECRET = 8


def _public_address(url: str) -> str:
    parts = urlsplit(http.checked_address(url))
    if _RANDOM_WORD.search(f"{parts.path}?{parts.query}"):
        raise ValueError("it seems to hold a key; put it in a variable, and use --url-variable")
    return url


def _header_name(name: str) -> str:
    if not _HEADER_NAME.fullmatch(name) or name.lower() in _OUR_HEADERS:
        raise ValueError("name a header, such as X-Sumo-Category")
    return name


def _public_header(header: str) -> str:
    name, _, value = header.partition(":")
    if _SECRET_HEADER.search(name):
        raise ValueError("a key is never stored; use --token-header with --token-variable")
    if not re.fullmatch("[ -~]+", value.strip()):
        raise ValueError("write it in ASCII, as 'Name: value'")
    return f"{_header_name(name.strip())}: {value.strip()}"


Variable = Annotated[str, AfterValidator(http.checked_variable)]


class Poster(Log):
    usual_path: ClassVar[str] = ""
    """Added to an address that has no path."""
    content_type: ClassVar[str] = "application/json"
    scheme: ClassVar[str] = "Bearer"
    needs_token: ClassVar[bool] = False
    web_page: ClassVar[str] = r"\s*<"
    """How a reply begins that cannot be this receiver's, such as a sign-in page."""

    url: Annotated[str, AfterValidator(_public_address)] = ""
    url_variable: Variable = ""
    token_variable: Variable = ""
    token_header: Annotated[str, AfterValidator(_header_name)] = "Authorization"
    header: list[Annotated[str, AfterValidator(_public_header)]] = []

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.url) == bool(self.url_variable):
            raise ValueError("give either --url or --url-variable")
        if not self.token_variable and (self.needs_token or self.token_header != "Authorization"):
            raise ValueError("give --token-variable the name of the variable that has the token")
        return self

    @property
    def target(self) -> str:
        return f"${self.url_variable}" if self.url_variable else self._address({})

    def check(self, environment: Mapping[str, str]) -> None:
        self._address(environment)
        self._key(environment).check()

    def cautions(self, environment: Mapping[str, str]) -> list[str]:
        with suppress(UserError):
            url = self._address(environment)
            if url.lower().startswith("http:") and not http.is_local(url):
                return ["The address is not https, so everything travels unencrypted."]
        return []

    def own_headers(self) -> dict[str, str]:
        return {"content-type": self.content_type}

    def body(self, batch: Sequence[str]) -> str:
        return "\n".join(batch) + "\n"

    def refusals(self, reply: http.Reply, count: int) -> list[Refusal]:
        """Raises unless the receiver has taken the batch, or a part of it."""
        if reply.status in _ABOUT_THE_BATCH:
            raise BatchRefusedError(answer_of(reply))
        if not 200 <= reply.status < 300:
            raise self.unavailable(reply)
        if re.match(self.web_page, reply.text):
            raise UserError("A web page answered, and not a receiver; check the address.")
        return []

    def unavailable(self, reply: http.Reply) -> UserError:
        answered = f"The receiver answered {answer_of(reply)}"
        if reply.status in http.PASSING:
            return UnavailableError(f"{answered}; it will be tried again.", reply.retry_after)
        if reply.status in (401, 403):
            return UserError(f"{answered}; check {self.token_variable or 'if it needs a token'}.")
        return UserError(f"{answered}; check the address and the options.")

    @asynccontextmanager
    async def connect(self, environment: Mapping[str, str]) -> AsyncIterator[Send]:
        url, key = self._address(environment), self._key(environment)
        given = (header.split(": ", 1) for header in self.header)
        headers = self.own_headers() | {name.lower(): value for name, value in given}
        secrets = _parts_of(url) if self.url_variable else []

        def masked(text: str) -> str:
            for secret in secrets:
                text = http.Key(secret).redact(text)
            return key.redact(text)

        async def send(batch: Sequence[str]) -> list[Refusal]:
            try:
                reply = await http.request(
                    "POST", url, self.body(batch), key, headers, _TIMEOUT_SECONDS
                )
            except UserError as error:
                raise UnavailableError(masked(str(error))) from None
            # Some encoders escape every slash, which would hide a key from the mask.
            text = masked(reply.text.replace("\\/", "/"))
            return self.refusals(reply._replace(text=text), len(batch))

        yield send

    def _address(self, environment: Mapping[str, str]) -> str:
        url = self.url or _value(environment, self.url_variable)
        try:
            parts = urlsplit(http.whole_address(url))
        except ValueError as error:
            raise UserError(f"{self.url_variable} is wrong: {error}.") from None
        return url if parts.path.strip("/") else parts._replace(path=self.usual_path).geturl()

    def _key(self, environment: Mapping[str, str]) -> http.Key:
        token = self.token_variable and _value(environment, self.token_variable)
        return http.Key(token, self.token_variable, self.token_header, self.scheme)


class JsonLines(Poster):
    content_type = "application/x-ndjson"
    # Some receivers acknowledge in XML.
    web_page = r"(?i)\s*<(?:!doctype html|html|head|body|meta|script|!--)"


def answer_of(reply: http.Reply) -> str:
    return f"{reply.status} {one_line(reply.text)}".strip().rstrip(".")


def document_in(reply: http.Reply) -> dict[str, Any]:
    """For a protocol that answers in JSON, or not at all."""
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(reply.text), dict):
            return document
    return {}


def _value(environment: Mapping[str, str], variable: str) -> str:
    if value := http.first_set(environment, variable)[1]:
        return value
    raise UserError(f"{variable} is not set; set it wherever beacon-tui runs.")


def _parts_of(url: str) -> list[str]:
    """Whatever an error might quote of a secret address, the longest first."""
    parts = urlsplit(url)
    pieces = [url, parts.path, parts.query, *re.split("[/?&=#@:]", url)]
    spellings = {one for piece in pieces for one in (piece, unquote(piece))}
    found = {one for one in spellings if len(one) >= _SHORTEST_SECRET and one not in MASK}
    return sorted(found | {http.host_of(url)}, key=len, reverse=True)
