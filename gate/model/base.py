"""Base classes and field types for what users write and what the gate stores."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints
from pydantic.alias_generators import to_camel


class Settings(BaseModel):
    """Something a user writes. An unknown key is a mistake, never ignored."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Record(BaseModel):
    """Something the gate writes as JSON, with camelCase keys."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )


def as_name(value: Any) -> Any:
    """`id: 7` and `id: true` are names, however a parser typed them."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def as_list(value: Any) -> Any:
    """People write a lone item without brackets, and an empty list as nothing."""
    if value is None:
        return []
    return value if isinstance(value, list | tuple | dict) else [value]


Name = Annotated[str, StringConstraints(min_length=1), BeforeValidator(as_name)]
Names = Annotated[list[Name], BeforeValidator(as_list, json_schema_input_type=list[str] | str)]
