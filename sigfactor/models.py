"""The base of every Pydantic model that users fill in or read."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError


class Model(BaseModel):
    """Frozen, finite, and helpful about misspelt fields."""

    model_config = ConfigDict(
        defer_build=True,  # a command needs few of the models
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        json_schema_serialization_defaults_required=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_for_unknown_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        unknown = [str(name) for name in given if name not in known]
        if unknown:
            errors = [_unknown_field(name[:80], known) for name in unknown[:10]]
            raise ValidationError.from_exception_data(cls.__name__, errors)
        return given


def _unknown_field(name: str, known: list[str]) -> InitErrorDetails:
    nearest = get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    hint = f"did you mean {nearest[0]}?" if nearest else f"the fields are {', '.join(known)}"
    error = PydanticCustomError("unknown_field", "unknown field; {hint}", {"hint": hint})
    return InitErrorDetails(type=error, loc=(name,), input=None)
