"""One synthetic cohort, laid out as each modelling tool writes its predictions."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit


class People:
    def __init__(self, rows=300, seed=0):
        self.rng = rng = np.random.default_rng(seed)
        self.row = np.arange(rows)
        self.risk = expit(rng.normal(-0.6, 2.2, rows)).clip(0.002, 0.998).round(3)
        self.risk[self.risk == 0.5] = 0.501
        self.rest = (1 - self.risk).round(3)
        self.rival = expit(logit(self.risk) + rng.normal(0, 1, rows)).round(3)
        self.y = (rng.random(rows) < self.risk).astype(int)
        self.call = (self.risk >= 0.5).astype(int)
        self.confidence = np.maximum(self.risk, self.rest)
        self.sex = rng.choice(["F", "M"], rows)
        self.fold = [f"Fold{n % 10 + 1:02}" for n in self.row]

    def truth(self, no, yes):
        return np.where(self.y, yes, no)

    def label(self, no, yes, threshold=0.5):
        return np.where(self.risk >= threshold, yes, no)

    def table(self, columns):
        return pd.DataFrame({"sex": self.sex, **columns})

    def stacked(self, column, names, columns):
        """`columns` takes a model's risks."""
        models = zip(names, (self.risk, self.rival, self.rival.round(1)), strict=False)
        parts = [self.table({column: name, **columns(risk)}) for name, risk in models]
        return pd.concat(parts, ignore_index=True)


def layouts(p):
    """For each: the columns, the outcome, its positive value if that must be given, the score."""
    kinds = np.array([["TN", "FP"], ["FN", "TP"]])[p.y, p.call]
    early = p.risk >= 0.3
    # fmt: off
    return {
        "pycaret 1": ({"Bought": p.y, "Label": p.call, "Score": p.risk}, "Bought", None, "Score"),
        "pycaret 2": ({"Juice": p.truth("MM", "CH"), "Label": p.label("MM", "CH"),
                       "Score": p.confidence}, "Juice", "CH", "Score"),
        "pycaret 2, encoded": ({"Juice": p.truth("MM", "CH"), "Label": 1 - p.call,
                                "Score": p.confidence}, "Juice", "CH", "Score"),
        "pycaret 3": ({"left": p.y, "prediction_label": p.call, "prediction_score": p.confidence},
                      "left", None, "prediction_score"),
        "pycaret 3, own threshold": ({"left": p.y, "prediction_label": early * 1,
                                      "prediction_score": np.where(early, p.risk, p.rest)},
                                     "left", None, "prediction_score"),
        "pycaret 3, raw": ({"left": p.y, "prediction_label": p.call, "prediction_score_0": p.rest,
                            "prediction_score_1": p.risk}, "left", None, "prediction_score_1"),
        "tidymodels": ({".pred_class": p.label("PS", "WS"), ".pred_WS": p.risk, ".pred_PS": p.rest,
                        "id": p.fold, ".row": p.row, "cell": p.truth("PS", "WS"),
                        ".config": "Preprocessor1_Model1"}, "cell", "WS", ".pred_WS"),
        "caret": ({"pred": p.label("R", "M"), "obs": p.truth("R", "M"), "M": p.risk, "R": p.rest,
                   "rowIndex": p.row, "Resample": [f"{fold}.Rep1" for fold in p.fold]},
                  "obs", "M", "M"),
        "mlr3": ({"row_ids": p.row, "truth": p.truth("R", "M"), "response": p.label("R", "M"),
                  "prob.M": p.risk, "prob.R": p.rest}, "truth", "M", "prob.M"),
        "sas score": ({"BAD": p.y, "F_BAD": p.y, "I_BAD": p.call, "P_1": p.risk, "P_0": p.rest},
                      "BAD", None, "P_1"),
        "sas output": ({"remiss": p.y, "_LEVEL_": 1, "phat": p.risk, "lcl": p.risk**2,
                        "ucl": p.risk**0.5}, "remiss", None, "phat"),
        "sas miner": ({"BAD": p.y, "P_BAD1": p.risk, "P_BAD0": p.rest, "I_BAD": p.call,
                       "U_BAD": p.call, "R_BAD1": p.y - p.risk, "EM_EVENTPROBABILITY": p.risk,
                       "EM_PROBABILITY": p.confidence, "EM_CLASSIFICATION": p.call},
                      "BAD", None, "P_BAD1"),
        "spark": ({"label": p.y * 1.0, "features": "(692,[95,96],[1.0,2.0])",
                   "rawPrediction": [f"[{-value},{value}]" for value in logit(p.risk)],
                   "probability": [f"[{a},{b}]" for a, b in zip(p.rest, p.risk, strict=True)],
                   "prediction": p.call * 1.0}, "label", None, "probability"),
        "h2o": ({"predict": early * 1, "p0": p.rest, "p1": p.risk, "CAPSULE": p.y},
                "CAPSULE", None, "p1"),
        "h2o, words": ({"predict": p.label("NO", "YES"), "NO": p.rest, "YES": p.risk,
                        "IsDepDelayed": p.truth("NO", "YES")}, "IsDepDelayed", None, "YES"),
        "weka": ({"inst#": p.row, "actual": p.truth("2:S", "1:I"),
                  "predicted": p.label("2:S", "1:I"), "error": np.where(p.y == p.call, None, "+"),
                  "prediction": p.confidence}, "actual", "1:I", "prediction"),
        "azure": ({"income": p.truth("<=50K", ">50K"), "Scored Labels": p.label("<=50K", ">50K"),
                   "Scored Probabilities": p.risk}, "income", ">50K", "Scored Probabilities"),
        "rapidminer": ({"dm": p.truth("no", "yes"), "confidence(yes)": p.risk,
                        "confidence(no)": p.rest, "prediction(dm)": p.label("no", "yes")},
                       "dm", None, "confidence(yes)"),
        "call named as an outcome": ({"stayed": p.y, "target": p.call, "out": p.risk},
                                     "stayed", None, "out"),
        "unnamed classes": ({"a": p.risk, "b": p.rest, "state_now": p.y, "k": p.truth("u", "v")},
                            "k", "v", "a"),
        "marks named as an outcome": ({"sick": p.y, "p": p.risk, "y_pred": p.call,
                                       "outcome": np.where(p.y == p.call, "+", "-")},
                                      "sick", None, "p"),
        "classes named as a group": ({"group": p.truth("good", "bad"), "score_good": p.rest,
                                      "score_bad": p.risk}, "group", "bad", "score_bad"),
        "marked": ({"y": p.y, "p": p.risk, "ok": p.y == p.call, "kind": kinds,
                    "miss": abs(p.y - p.risk) * 7, "tenth": (p.risk * 10).astype(int)},
                   "y", None, "p"),
        "numbered folds": ({"y": p.y, "p": p.risk, "cv_fold": p.row % 5}, "y", None, "p"),
        "only the other class": ({"loan": p.truth("good", "bad"), "prob_good": p.rest},
                                 "loan", "bad", "prob_good"),
    }
    # fmt: on
