"""The methods, written from the settings that were used."""

from auditor.constants import MIN_PEOPLE
from auditor.plan import Plan
from auditor.text import listed


def methods(plan: Plan, calibrates: bool = True) -> str:
    """A line for each paragraph."""
    measuring = [*_people(plan), *_intervals(plan), _missing(plan)]
    measuring += [_calibration(plan)] * calibrates
    return "\n".join(map(" ".join, (measuring, [*_findings(plan), *_periods(plan)])))


def _periods(plan: Plan) -> list[str]:
    if plan.period is None:
        return []
    baseline = listed(plan.baseline, most=12) or "the first"
    every = f"each {plan.period.every}" if plan.period.every else "the values"
    return [f"Periods are {every} of '{plan.period.column}', and the baseline is {baseline}."]


def _people(plan: Plan) -> list[str]:
    counted = f"Each row stands for the number of people in '{plan.count}'."
    weighted = (
        f"Estimates are weighted by '{plan.weight}'. N and events count the sample that was taken, "
        "and intervals, tests and 'too few to judge' follow its effective size."
    )
    return [counted] * (plan.count is not None) + [weighted] * (plan.weight is not None)


def _intervals(plan: Plan) -> list[str]:
    config = plan.inference
    if plan.resamples is None:
        return ["Intervals were computed only for the findings."]
    level, draws = f"{config.confidence_level * 100:g}%", f"{plan.resamples:,}"
    if config.method == "bootstrap":
        kind = f"Intervals are {level} percentile intervals from {draws} bootstrap resamples."
    else:
        closed = {"wilson": "Wilson", "exact": "Clopper-Pearson"}[config.rate_interval]
        rates = f"Plain rates have {closed} intervals, and other" if config.closed_form else "All"
        kind = (
            f"Intervals are at the {level} level. {rates} built-in measures take quantiles of "
            f"{draws} Bayesian bootstrap draws, with light pseudo-rows that keep small groups' "
            "intervals from collapsing. Any custom metric uses the percentile bootstrap."
        )
    rows = {
        "iid": "Rows were treated as independent.",
        "stratified": "Resampling held the number of positives and of negatives fixed.",
        "cluster": f"Rows that share '{config.cluster}' were resampled together.",
    }
    return [kind, rows[config.resampling], "Intervals treat the thresholds as given."]


def _missing(plan: Plan) -> str:
    fate = (
        "were left out of that feature's levels"
        if plan.inference.missing == "exclude"
        else "form a level of their own"
    )
    return f"Nothing was imputed. Rows with a blank feature {fate}."


def _calibration(plan: Plan) -> str:
    bins = "count" if plan.calibration_strategy == "quantile" else "width"
    return (
        f"Calibration plots use up to {plan.calibration_bins} bins of equal {bins} and a local "
        "linear smoother; intercept and slope are unpenalised logistic fits."
    )


def _findings(plan: Plan) -> list[str]:
    pairs = " and each intersection of two features" if plan.depth == 2 else ""
    return [
        f"For findings, each level{pairs} was compared with its feature's reference, or else with "
        "the rest, and with the best-served level if one stood out; selection was "
        f"held against the benchmark. A measure on under {MIN_PEOPLE} people was not judged. "
        "Holm's correction holds the chance of any false finding to "
        f"{(1 - plan.inference.confidence_level) * 100:.3g}%. A gap matters past "
        f"{plan.tolerance * 100:g} points, or past a ratio of {plan.ratio_tolerance:g} for a "
        "rate or its complement, 1.25 for outcomes at the same score, or 0.8 for the favourable "
        "decision. Findings have Newcombe intervals, which are not corrected.",
        "Findings describe associations in these data, and do not establish causes.",
    ]
