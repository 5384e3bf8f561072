"""The frozen pydantic model that settings derive from, and validation errors put into words."""

from dataclasses import fields
from functools import cache
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

Base = TypeVar("Base", bound="FrozenModel")


class InvalidSettings(ValueError):
    """Changes that a model refuses. `reason` omits the subject, for a caller that has its own."""

    reason = ""


class FrozenModel(BaseModel):
    """An immutable group of settings, which refuses unknown keys, NaN and infinities."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    def but(self, **changes: Any) -> Self:
        """A validated copy with some fields changed.

        Parameters
        ----------
        **changes
            New values, by their keys.

        Examples
        --------
        >>> plan.but(tolerance=0.1).tolerance, plan.tolerance
        (0.1, 0.05)
        """
        try:
            return type(self)(**{**dict(self), **changes})
        except ValidationError as error:
            invalid = InvalidSettings(explain(error))
            invalid.reason = explain(error, subject="")
            raise invalid from None

    @classmethod
    def unvalidated(cls, **values: Any) -> Self:
        """Skip validation, which would turn a DataFrame's column name of 0 into the text '0'."""
        return cls.model_construct(**values)

    def unvalidated_copy(self, **changes: Any) -> Self:
        """A copy with some fields changed. Unlike `but`, it skips validation."""
        return self.model_copy(update=changes)

    def as_base(self, base: type[Base]) -> Base:
        """An instance of the base class, so that other fields stay out of a cache key."""
        return base.unvalidated(**{name: getattr(self, name) for name in base.model_fields})


def explain(error: ValidationError, subject: str = "Settings") -> str:
    """The first three problems on one line, each after its setting's path or else `subject`."""
    problems = []
    for problem in error.errors()[:3]:
        setting = ".".join(map(str, problem["loc"])) or subject
        is_ours = problem["type"] == "value_error"  # raised by a validator, in our own words
        message = str(problem["ctx"]["error"]) if is_ours else problem["msg"]
        problems.append(f"{setting}: {message}" if setting else message)
    return "; ".join(problems).rstrip(".") + "."


def validate_fields(settings: Any, *, skip: tuple[str, ...] = ()) -> None:
    """Check a frozen dataclass against its annotations, and convert NumPy's numbers to Python's.

    For `__post_init__`. A pydantic dataclass would report a positional argument by its number.
    """
    for field in fields(settings):
        if field.name in skip:
            continue
        value = getattr(settings, field.name)
        annotation: Any = field.type
        try:
            object.__setattr__(settings, field.name, _adapter(annotation).validate_python(value))
        except ValidationError as error:
            raise ValueError(f"{field.name} is {value!r}. {error.errors()[0]['msg']}.") from None


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
