import tomllib
from pathlib import Path

from pydantic import BaseModel, ValidationError, field_validator

from beacon_adapters.destinations.mcp_server import McpServer
from beacon_index.model import UserError


class Export(BaseModel, extra="forbid"):
    mcp: list[McpServer] = []

    @field_validator("mcp")
    @classmethod
    def _have_own_names(cls, servers: list[McpServer]) -> list[McpServer]:
        if len({server.name for server in servers}) < len(servers):
            raise ValueError("give each server a name of its own")
        return servers


class Settings(BaseModel, extra="forbid"):
    theme: str = "beacon-dark"
    export: Export = Export()


def load_settings(path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}; check its permissions.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8; save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}; correct that line.") from error
    except ValidationError as error:
        raise UserError(f"{path}: {_explained(error)}.") from error


def _explained(error: ValidationError) -> str:
    problem = error.errors()[0]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    is_table = isinstance(problem["input"], dict)
    as_list = f"head it [[{key[1:]}]]" if is_table else 'write it in square brackets, as ["a", "b"]'
    remedies = {
        "extra_forbidden": "is not a setting; remove it",
        "missing": "is missing; add it",
        "list_type": f"is a list; {as_list}",
    }
    message = problem["msg"].removeprefix("Value error, ")
    remedy = remedies.get(problem["type"], f"is wrong: {message[0].lower()}{message[1:]}")
    return f"`{key[1:]}` {remedy}"
