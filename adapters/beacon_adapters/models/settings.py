from pydantic import BaseModel


class Models(BaseModel, extra="forbid"):
    pass
