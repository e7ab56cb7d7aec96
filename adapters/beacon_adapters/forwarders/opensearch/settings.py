"""Where the shared index is, and who we are there."""

import re
import socket
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from beacon_adapters.http import checked_address, checked_variable


def _index_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,199}", name):
        raise ValueError("use small letters, digits, dots, dashes and underscores")
    return name


def _machine_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.@-]{0,63}|", name, re.ASCII):
        raise ValueError("use up to 64 letters, digits, dots, dashes and underscores")
    return name


class Address(BaseModel, extra="forbid", defer_build=True):
    url: Annotated[str, AfterValidator(checked_address)]
    index: Annotated[str, AfterValidator(_index_name)] = "beacon-tui"
    machine: Annotated[str, AfterValidator(_machine_name)] = ""
    username: str = Field(default="", pattern="^[^:]*$")
    token_variable: Annotated[str, AfterValidator(checked_variable)] = ""
    """With a `username`, it has the password."""
    ca_file: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.username and not self.token_variable:
            raise ValueError("give --token-variable the name of the variable that has the password")
        # Stored from then on: under another name, updates and deletions would miss.
        host = re.sub(r"[^A-Za-z0-9.]+", "-", socket.gethostname()).strip(".-")
        self.machine = self.machine or host[:64] or "unnamed"
        return self
