"""Finding several models in one long table."""

from collections.abc import Iterator, Sequence
from itertools import compress, islice

import pandas as pd

from auditor.core.data.levels import by_value
from auditor.core.data.long_table import StackedModels
from auditor.suggest import words
from auditor.suggest.outputs import NAMED, merit_as_score
from auditor.suggest.profile import Column, profiled

MAX_MODELS = 4
MAX_TRIED = 5
MIN_PEOPLE = 10
SHARED = 0.5  # of one model's people that another must have scored too


def stacked_by(frame: pd.DataFrame, name: str) -> StackedModels:
    """The likeliest settings, given the column that names the models."""
    columns = profiled(frame)
    model = columns.pop(name)
    if not (models := tuple(_rows_by_model(model))):
        raise ValueError(f"'{name}' is blank in every row, so it names no model.")
    others = list(columns.values())
    found = _matched(frame, model, _ids_among(others), others) if models[1:] else None
    return found or StackedModels(column=name, models=models[:1])


def stack_among(frame: pd.DataFrame, columns: Sequence[Column]) -> StackedModels | None:
    """With no `outputs`, and with only those models that scored all of the first one's people."""
    candidates = [one for one in columns if 2 <= len(one.classes) <= one.size / 2 and one.is_plain]
    named = sorted(filter(_names_models, candidates), key=lambda one: -one.distinct)
    ids = _ids_among(columns)
    for model in named[:MAX_TRIED]:
        if stack := _matched(frame, model, ids, [one for one in columns if one is not model]):
            return stack
    person = next((one for one in ids if not one.cells.is_unique), None)
    candidates = [one for one in candidates if person or one.named(words.VARIANT)]
    for model in islice((one for one in candidates if _is_anonymous(one)), MAX_TRIED):
        others = [one for one in columns if one not in (model, person)]
        if person in (None, model):
            stack = _by_order(frame, model, others) if model.named(words.VARIANT) else None
        elif person and _only_scores_vary(frame, person, others):
            stack = _by_id(frame, model, [person], [])
        else:
            continue
        if stack:
            return stack
    return None


def _ids_among(columns: Sequence[Column]) -> list[Column]:
    """Those named as IDs, and any other with many values that all recur equally often."""
    keys = sorted((one for one in columns if not one.is_bookkeeping), key=lambda one: -one.distinct)
    unnamed = (
        one
        for one in keys
        if one.distinct > MIN_PEOPLE and one.may_be_key and not one.named(words.TIME)
    )
    even = {one for one in islice(unnamed, 2) if not one.is_identifier and _recurs_evenly(one)}
    return [one for one in keys if one.is_identifier or one in even][:MAX_TRIED]


def _recurs_evenly(column: Column) -> bool:
    sizes = column.cells.value_counts()
    return bool(1 < sizes.min() == sizes.max())


def _matched(
    frame: pd.DataFrame, model: Column, ids: Sequence[Column], others: Sequence[Column]
) -> StackedModels | None:
    return _by_id(frame, model, ids, others) or _by_order(frame, model, others)


def _names_models(column: Column) -> bool:
    if column.is_fractional and not column.named(words.VARIANT):
        return False
    are_models = [words.MODEL.search(words.words_of(one)) for one in column.classes.values()]
    return column.named(words.MODEL_NAME) or sum(map(bool, are_models)) > len(are_models) / 2


def _is_anonymous(column: Column) -> bool:
    """Whether it could name models, though its name does not say so."""
    is_else = column.named(words.TIME, words.SETTING, words.LABEL, words.TRUTH)
    return not (is_else or column.is_demographic or column.is_bookkeeping) and _recurs_evenly(
        column
    )


def _by_id(
    frame: pd.DataFrame, model: Column, ids: Sequence[Column], others: Sequence[Column]
) -> StackedModels | None:
    ids = [one for one in ids if one is not model]
    repeats = [one for one in others if one.names_folds or one.named(words.TIME)]
    repeats = [one for one in repeats if one.may_be_key][:MAX_TRIED]
    keys: list[tuple[str, ...]] = [(one.name,) for one in ids]
    keys += [(one.name, two.name) for one in ids[:2] for two in (*repeats, *ids) if two is not one]
    for key in keys:
        if not frame.duplicated([model.name, *key]).any():
            shared = dict(_shares_matched(frame, model, key))
            if len(shared) < 2 or sorted(shared.values())[-2] < SHARED:
                return None
            whole = [name for name, share in shared.items() if share == 1]
            return StackedModels(column=model.name, models=tuple(whole[:MAX_MODELS]), ids=key)
    # The same people recur under every model, but no ID tells their rows apart.
    for one in ids[:1]:
        shared = dict(_shares_matched(frame, model, (one.name,)))
        if min(shared.values()) == 1 and one.distinct > len(shared):
            first = StackedModels(column=model.name, models=tuple(shared)[:1])
            return _by_order(frame, model, others) or first
    return None


def _shares_matched(
    frame: pd.DataFrame, model: Column, key: Sequence[str]
) -> Iterator[tuple[str, float]]:
    """Each model, with the share of the first one's people that it has."""
    people = frame.groupby(list(key), dropna=False, sort=False).ngroup()
    rows = _rows_by_model(model)
    first = people[next(iter(rows.values()))]
    yield from ((name, float(first.isin(people[some]).mean())) for name, some in rows.items())


def _by_order(frame: pd.DataFrame, model: Column, others: Sequence[Column]) -> StackedModels | None:
    """Models that list the same people in the same order."""
    rows = dict(list(_rows_by_model(model).items())[:MAX_MODELS])
    facts = [one.name for one in others if _is_fact(one) and not one.is_identifier]
    first, *rest = (frame[facts][some].reset_index(drop=True) for some in rows.values())
    # Sorted files of equal size would agree too, so the facts must change often.
    if (
        facts
        and (first != first.shift()).any(axis=1).sum() > MIN_PEOPLE
        and all(map(first.equals, rest))
    ):
        return StackedModels(column=model.name, models=tuple(rows))
    return None


def _only_scores_vary(frame: pd.DataFrame, person: Column, others: Sequence[Column]) -> bool:
    """Between a person's rows. Repeated visits differ in more than that."""
    facts = [one.name for one in others if _is_fact(one)]
    people = person.cells.nunique(dropna=False)
    return bool(facts) and len(frame[[person.name, *facts]].drop_duplicates()) == people


def _is_fact(column: Column) -> bool:
    """About the person, and so the same under every model."""
    is_output = column.named(words.PREDICTION, words.MARKING, words.BY_PRODUCT, words.SCORE)
    is_score = column.is_probability or merit_as_score(column) >= NAMED
    is_about_run = column.is_bookkeeping or _names_models(column)
    return column.is_plain and not (is_output or is_score or is_about_run)


def _rows_by_model(model: Column) -> dict[str, "pd.Series[bool]"]:
    grouping = by_value(model.cells)
    codes = pd.Series(grouping.codes, model.cells.index)
    levels = compress(enumerate(grouping.levels), ~grouping.is_blank)
    return {name: codes == code for code, name in levels}
