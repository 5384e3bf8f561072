"""Metrics by name, for plans, the command line and the dashboard."""

import inspect
import re
import runpy
from collections.abc import Iterable, Sequence
from pathlib import Path

from auditor import metrics
from auditor.metrics.base import AuditorMetric, BuiltIn, checked_metrics
from auditor.metrics.formula import Formula
from auditor.text import listed, quoted

RECOMMENDED = {
    "Compact report": (
        "sensitivity", "specificity", "precision", "auroc", "auprc", "n", "n_pos", "n_neg",
    ),
    "Full confusion report": (
        "sensitivity", "specificity", "precision", "f1", "mcc", "fpr", "fnr",
        "n", "n_tp", "n_tn", "n_fp", "n_fn", "n_pos", "n_neg",
    ),
    "Ranking only": ("auroc", "auprc", "n", "n_pos", "n_neg"),
}  # fmt: skip


class UnknownMetric(ValueError):
    """A name is neither a built-in metric's nor one of the custom metrics' that were given."""


def built_ins() -> list[AuditorMetric]:
    """One of each, with its default settings."""
    exported = (getattr(metrics, name) for name in metrics.__all__)
    return [kind() for kind in exported if BuiltIn in kind.__mro__ and kind is not Formula]


def by_name(names: Iterable[str], extra: Sequence[AuditorMetric] = ()) -> list[AuditorMetric]:
    """Look up metrics. `extra` ones override built-ins, and `f2_0` is F-beta with beta 2."""
    known = {metric.name.lower(): metric for metric in (*built_ins(), *extra)}

    def find(name: str) -> AuditorMetric:
        if name.lower() in known:
            return known[name.lower()]
        if re.fullmatch(r"f\d+(_\d+)?", name.lower()):
            return metrics.FBetaScore(float(name[1:].replace("_", ".")))
        choices = listed(sorted(known), most=len(known), quote=False)
        raise UnknownMetric(f"There is no metric '{name}'. Choose from {choices}.")

    return [find(name) for name in names]


def is_known(name: str, extra: Sequence[AuditorMetric] = ()) -> bool:
    try:
        return bool(by_name([name], extra))
    except ValueError:
        return False


def named_formula(name: str, expression: str, direction: str = "none") -> Formula:
    """A formula for a plan, where metrics go by name, so that it cannot pass for a built-in."""
    formula = Formula(name, expression, direction)
    if is_known(name) or name.lower() in {metric.label.lower() for metric in built_ins()}:
        raise ValueError(f"{quoted(name)} is a built-in metric. Give the formula another name.")
    return formula


def from_file(path: str | Path) -> list[AuditorMetric]:
    """Run a Python file, and take the metrics in its `METRICS` list."""
    try:
        custom = runpy.run_path(str(path)).get("METRICS")
    except (Exception, SystemExit) as error:
        raise ValueError(f"The metrics file '{path}' failed to run: {error!r}.") from error
    if not isinstance(custom, list | tuple):
        raise ValueError(f"'{path}' lists no metrics. End it with `METRICS = [YourMetric()]`.")
    return checked_metrics(custom)


def explanation(metric: AuditorMetric) -> str:
    """One line on what the metric means."""
    if isinstance(metric, Formula):
        sentences = [f"The formula {metric.expression.strip()}."]
        if metric.direction != "none":
            sentences.append(f"{metric.direction.capitalize()} is better.")
        if metric.depends_on_size:
            sentences.append(
                "It changes with the size of the group, so groups are not ranked by it."
            )
        return " ".join(sentences)
    return inspect.cleandoc(type(metric).__doc__ or "A custom metric.").partition("\n")[0]
