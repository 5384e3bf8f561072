"""Plain explanations of statistical terms, uses and needs. A metric's is its docstring."""

from auditor.core.question import Need

# What a flag can mean: a label, and examples.
USES = {
    "help": ("It brings help", "Screening, outreach, extra care"),
    "opportunity": ("It is an opportunity", "A job, an approval, a place"),
    "penalty": ("It is a penalty", "A refusal, detention, an investigation"),
}
USE_STATEMENTS = {
    "help": "A flag brings help, so the concern is for those who are missed or scored too low.",
    "opportunity": "A flag is an opportunity, so the concern is for those who are selected less, "
    "missed or scored too low.",
    "penalty": "A flag is a penalty, so the concern is for those who are spared less, falsely "
    "flagged or scored too high.",
    None: "What a flag does is not stated, so errors of both kinds count, and who is selected is "
    "not judged.",
}
# Why an analysis does not apply, in a line.
WHY_NOT = {
    Need.OUTCOME: "This needs an outcome: a column that says what really happened.",
    Need.THRESHOLD: "This needs a threshold, which turns scores into flags.",
    Need.BOTH_SIDES: "Outcomes are known on just one side of the threshold, as when only approved "
    "loans can default, so errors cannot be counted.",
    Need.PERIODS: "This needs a column that says when each row was scored.",
    Need.GRADES: "This needs a graded score, and the model's output here is a yes/no decision.",
    Need.RISKS: "This score is not a probability between 0 and 1, so it cannot be held against "
    "observed rates. If it is a risk from 0 to 100, declare that.",
    Need.TWO_SCORES: "Comparing models needs two scores. Map a second one.",
    Need.GROUPS: "Choose a feature with at least two levels, so that there are groups to compare.",
    Need.USE: "Say what being flagged does to a person. Who is harmed depends on it.",
    Need.FAVOUR: "A flag brings help here, and need differs between groups, so who is selected is "
    "not judged.",
}

# By a key, which is not shown.
TERMS = {
    "Findings": (
        "A concern is a gap that is too large to be chance, given how many were checked, and large "
        "enough to matter. Clear means that any gap is surely small, and unsettled that the data "
        "cannot tell. Brackets give each gap and the range that the data allow."
    ),
    "Noted": (
        "These gaps are real and large, but are no concern: they are of a kind that does no harm "
        "under this use, or hold for everybody, or are gaps in errors between levels of context "
        "whose scores show no fault."
    ),
    "Unsettled": (
        "The data neither show a gap nor rule one out. The further events (or for selection, "
        "people) would settle it four times in five, if the gap stays and the others grow too."
    ),
    "Clear": "On every question that applies, the whole interval lies within the tolerance.",
    "Accounted for": "These groups' gaps come with a finding above, and are not listed again.",
    "Impact": (
        "The impact ratio is a level's rate of the favourable decision over that of the benchmark: "
        "the feature's reference, or else the highest rate among levels with at least 2% of the "
        "rows. Under the four-fifths rule, a ratio below 0.8 is evidence of adverse impact. The "
        "standardised mean difference is the gap in mean score, in standard deviations."
    ),
    "Calibration": (
        "A model is calibrated if, among people given a risk of 20%, about 20% turn out to be "
        "cases. Dots are bins of risk with their intervals, the orange line is a smooth fit, and "
        "grey bars show where the risks lie. Above the dashed line, risks are too low."
    ),
    "Net benefit": (
        "Net benefit is cases caught less false alarms, per person, each false alarm weighted by "
        "the odds of the risk at which acting is worthwhile. At 10%, nine false alarms cancel one "
        "catch. The model helps where its line is above both grey ones. The band is its interval."
    ),
    "Odds ratio": (
        "The odds ratio compares a level's odds of this result with those of all other rows; 1 is "
        "no difference. It also reflects how common cases are, so read the error rate beside it: "
        "FNR is the share of cases that are missed, and FPR the share of non-cases that are "
        "flagged. Share of level counts this result among all of a level's rows."
    ),
    "ROC curve": (
        "Each point is one threshold: the share of cases that it catches (sensitivity) against the "
        "share of non-cases that it flags. Nearer the top left is better."
    ),
    "Precision-recall curve": (
        "Precision is the share of flags that are real cases; it usually falls as more are caught."
    ),
    "Held out": (
        "A threshold looks best on the rows that chose it. Held-out figures (in brackets) choose "
        "it on four fifths of the rows and judge it on the other fifth, five times over. The range "
        "shows how far the threshold itself moves between resamples of the data."
    ),
    "Cluster": (
        "Rows with the same ID, such as one patient's stays, are alike. Naming the ID keeps them "
        "together in resampling, so that intervals are not too narrow."
    ),
    "Paired": (
        "Both models are judged on the same rows, each at its own threshold, so chance that "
        "affects both cancels out."
    ),
}
