"""The `[models]` section: which chat model, or which installed harness, drafts lessons."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from beacon_adapters.http import checked_address, checked_variable

_ANY_WRITER = {"harness", "max_input_bytes", "timeout_seconds"}


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class Models(BaseModel, extra="forbid", str_strip_whitespace=True):
    provider: Annotated[Literal["openai", "anthropic"], BeforeValidator(_lower)] = "openai"
    model: str = ""
    harness: Annotated[Literal["", "claude", "gemini", "opencode"], BeforeValidator(_lower)] = ""
    """Improves drafts in place of the `model`."""
    endpoint: Annotated[str, AfterValidator(checked_address)] = ""
    key_variable: Annotated[str, AfterValidator(checked_variable)] = ""
    structured: bool = True
    """Whether the server takes a JSON schema for the reply."""
    max_input_bytes: int = Field(default=24_000, ge=2_000, le=400_000)
    max_output_tokens: int = Field(default=4_000, ge=100, le=64_000)
    timeout_seconds: float = Field(default=120, gt=0, le=3_600)

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.model_fields_set - _ANY_WRITER and not self.model:
            raise ValueError("give it a `model`")
        return self
