"""The `[models]` section: which chat model drafts lessons. Without a `model` there is none."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator


def checked_address(url: str) -> str:
    """The address is shown and stored, so it may hold no key. Errors do not repeat it."""
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or not url.isprintable() or " " in url:
        raise ValueError("write a whole address, such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc or re.search(r"(?i)(key|token|secret|password|sig)=", parts.query):
        raise ValueError("take the key out of the address, and put it in an environment variable")
    return url


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, in capitals, and not the key")
    return name


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class Models(BaseModel, extra="forbid", str_strip_whitespace=True):
    provider: Annotated[Literal["openai", "anthropic"], BeforeValidator(_lower)] = "openai"
    model: str = ""
    endpoint: Annotated[str, AfterValidator(checked_address)] = ""
    key_variable: Annotated[str, AfterValidator(_variable_name)] = ""
    structured: bool = True
    """Whether the server takes a JSON schema for the reply."""
    max_input_bytes: int = Field(default=24_000, ge=2_000, le=400_000)
    max_output_tokens: int = Field(default=4_000, ge=100, le=64_000)
    timeout_seconds: float = Field(default=120, gt=0, le=3_600)

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.model_fields_set and not self.model:
            raise ValueError("give it a `model`")
        return self
