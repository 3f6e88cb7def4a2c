"""The base of all validated, immutable settings."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from zoo.errors import ZooError, unknown


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            strange = sorted(map(str, data.keys() - cls.model_fields.keys()))
            if strange:
                raise ValueError(str(unknown("option", strange[0], cls.model_fields)).rstrip("."))
        return data


R = TypeVar("R", bound=Record)


def parse(record: type[R], data: Any, where: str) -> R:
    """Validate `data`, with a message that names each bad field."""
    try:
        return record.model_validate(data)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc']))}: ".lstrip(": ")
            + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()[:3]
        ]
        raise ZooError(f"In {where}: {'; '.join(faults)}.") from error
