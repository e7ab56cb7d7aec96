"""A question with a JSON answer, in OpenAI's chat completions format or Anthropic's messages."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from beacon_adapters.http import Key, UnusableError, first_set
from beacon_adapters.llm.service import Report, Service
from beacon_adapters.llm.settings import Models
from beacon_index.model import one_line


class _Vendor(NamedTuple):
    base: str
    path: str
    key_variable: str
    key_header: str
    headers: dict[str, str]


_VENDORS = {
    "openai": _Vendor(
        "https://api.openai.com", "/chat/completions", "OPENAI_API_KEY", "Authorization", {}
    ),
    "anthropic": _Vendor(
        "https://api.anthropic.com",
        "/messages",
        "ANTHROPIC_API_KEY",
        "x-api-key",
        {"anthropic-version": "2023-06-01"},
    ),
}


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Block(BaseModel):
    type: str
    text: str = ""


class _Reply(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None


class Chat:
    def __init__(self, settings: Models, environment: Mapping[str, str]) -> None:
        self.settings = settings
        vendor = _VENDORS[settings.provider]
        parts = urlsplit(settings.endpoint or vendor.base)
        path = (parts.path.rstrip("/").removesuffix(vendor.path) or "/v1") + vendor.path
        self._is_the_vendor = f"{parts.scheme}://{parts.netloc}".lower() == vendor.base
        # The vendor's key goes to nobody else unless the settings say so.
        variable = settings.key_variable or vendor.key_variable * self._is_the_vendor
        source = variable or "the variable that `models.key_variable` names"
        self.service = Service(
            parts._replace(path=path).geturl(),
            settings.model,
            settings.timeout_seconds,
            Key(first_set(environment, variable)[1], source, vendor.key_header),
            needs_key=bool(variable),
            headers=vendor.headers,
        )

    def request_body(self, instructions: str, material: str, schema: Mapping[str, Any]) -> str:
        settings, asked = self.settings, {"role": "user", "content": material}
        body: dict[str, Any]
        form: dict[str, Any]
        if settings.provider == "anthropic":
            body = {"max_tokens": settings.max_output_tokens, "system": instructions}
            body["messages"] = [asked]
            form = {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
        else:
            # OpenAI's newer models refuse the old name, and some other servers know no other.
            limit = "max_completion_tokens" if self._is_the_vendor else "max_tokens"
            body = {limit: settings.max_output_tokens}
            body["messages"] = [{"role": "system", "content": instructions}, asked]
            named = {"name": "lessons", "strict": True, "schema": schema}
            form = {"response_format": {"type": "json_schema", "json_schema": named}}
        return self.service.written(
            {"model": settings.model, **body, **(form if settings.structured else {})}
        )

    async def ask(self, body: str, report: Report) -> str:
        return self._read_text(await self.service.post(body, report))

    def _read_text(self, reply: dict[str, Any]) -> str:
        try:
            if self.settings.provider == "anthropic":
                message = _Reply.model_validate(reply)
                text = "".join(block.text for block in message.content if block.type == "text")
                ending = message.stop_reason
            else:
                choice = _Completion.model_validate(reply).choices[0]
                text = choice.message.refusal or choice.message.content or ""
                ending = "refusal" if choice.message.refusal else choice.finish_reason
        except ValidationError:
            raise UnusableError(
                f"{self.service.host} did not answer in the {self.settings.provider} format; "
                "check `models.provider` and `models.endpoint`."
            ) from None
        if ending in ("refusal", "content_filter"):
            said = f" (“{one_line(text)}”)" if text else ""
            raise UnusableError(f"The model declined{said}; try another model.")
        if ending in ("length", "max_tokens", "model_context_window_exceeded"):
            raise UnusableError(
                "The reply was cut short; raise `models.max_output_tokens`, "
                "or lower `models.max_input_bytes`."
            )
        return text
