"""Slices in plain sentences. A gap is put as a finding is."""

import pandas as pd

from auditor.conclusions.kinds import OF_DECISIONS
from auditor.design import Use
from auditor.present import findings
from auditor.present.findings import Setting
from auditor.text import capitalised, counted

OF_INPUTS = (
    "A model is meant to treat people differently by such columns, so this is only noted. "
    "Check that they are needed, and that they do not stand in for a protected group."
)
OF_BASE_RATES = (
    "With one threshold, a right score does this too where risks are lower or higher, as they "
    "are along the model's own inputs. So this is only noted."
)
OF_PROTECTED = (
    "This counts as a protected group. If its columns are a fair basis for the decision, map them "
    "as context."
)


def advice(rows: pd.DataFrame, use: Use | None) -> str:
    """For one slice's rows."""
    if (rows["status"] == "concern").any():
        is_fault = rows["why"].isin(["shifted", "ranking"]) | ~rows["kind"].isin(OF_DECISIONS)
        also = OF_PROTECTED * bool(rows["is_protected"].any() and not is_fault.any())
        return f"{findings.advice(rows, use)} {also}".strip()
    return OF_INPUTS if (rows["kind"] == "selected_less").any() else OF_BASE_RATES


def headline(table: pd.DataFrame, withheld: pd.DataFrame, columns: int, setting: Setting) -> str:
    """Its first sentence stands alone. Of `withheld` slices it gives only the number."""
    if not columns:
        return "No column is fit to search for slices."
    search = f"A search of {counted(columns, 'column')} confirmed"
    every = {
        pair for one in (table, withheld) for pair in zip(one["group"], one["status"], strict=True)
    }
    if not every:
        return f"{search} no slice. A small slice or a slight gap can go unseen."
    concerns = sum(status == "concern" for _, status in every)
    parts = [f"{search} {counted(concerns, 'slice')} of concern."]
    if not concerns:
        noted = counted(len(every), "slice")
        parts = [
            f"{search} no slice of concern, and {noted} that may only follow the model's inputs."
        ]
    elif (table["status"] == "concern").any():
        parts.append(f"{capitalised(findings.claim(table.to_dict('records')[0], setting))}.")
    if len(withheld):
        some = counted(withheld["group"].nunique(), "slice")
        parts.append(f"To protect small groups, {some} cannot be shown here.")
    return " ".join(parts)
