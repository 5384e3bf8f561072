"""The analyst's own nouns, with which sentences about the people are written."""

from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from auditor.core.data.grouping import MISSING, OVERALL
from auditor.text import capitalised, group_parts
from auditor.validation import FrozenModel

MAX_LENGTH = 40
Phrase = Annotated[str, Field(max_length=MAX_LENGTH)]


class Words(FrozenModel):
    """Two plural nouns, and a phrase that completes "they were ...".

    No singular can be made from them, so sentences use `count`, or a share.
    """

    people: Phrase = "people"  # such as "patients"
    events: Phrase = "cases"  # the positive outcomes, such as "readmissions"
    flagged: Phrase = "flagged"  # such as "offered extra care"

    @field_validator("people", "events", "flagged")
    @classmethod
    def _on_one_line(cls, typed: str, info: ValidationInfo) -> str:
        """A blank means the default."""
        return " ".join(typed.split()) or str(cls.model_fields[str(info.field_name)].default)

    @property
    def non_events(self) -> str:
        """Those with a negative outcome: "patients without readmissions"."""
        if self.events == DEFAULT_WORDS.events:
            return "non-cases"
        return f"{self.people} without {self.events}"

    @property
    def not_flagged(self) -> str:
        return f"not {self.flagged}"

    @property
    def others(self) -> str:
        return f"other {self.people}"

    def count(self, number: float, noun: str | None = None) -> str:
        """Of the people, or of another plural noun: "12 patients", but "1 of the patients"."""
        noun = noun or self.people
        if round(number) != 1:
            return f"{number:,.0f} {noun}"
        return {"people": "1 person", "cases": "1 case"}.get(noun, f"1 of the {noun}")

    def group(self, feature: str, level: str) -> str:
        """Such as "patients whose site is D and whose age is 80 or over"."""
        if feature == OVERALL:
            return f"all {self.people}"
        conditions = (f"{name} is {_level(value)}" for name, value in group_parts(feature, level))
        return f"{self.people} whose {' and whose '.join(conditions)}"

    def title(self, feature: str, level: str) -> str:
        """`group`, to stand alone as a heading."""
        return capitalised(self.group(feature, level))


DEFAULT_WORDS = Words()


def _level(level: str) -> str:
    """A level's name, with the signs of a bin spelt out."""
    if level == MISSING:
        return "not recorded"
    if level.startswith("≥ "):
        return f"{level[2:]} or over"
    if level.startswith("< "):
        return f"under {level[2:]}"
    return level.replace(" to < ", " to under ")
