"""The Over time page's controls."""

from helpers import cohort
from visitor import PLAN, Visitor

from tests.dashboard.test_pages import pytestmark  # noqa: F401


def test_the_page_asks_for_the_order_of_dates_and_keeps_no_stale_baseline(entry):
    visitor, data = Visitor(entry), cohort()
    visitor.upload(data.assign(day=[f"0{1 + n % 2}/0{1 + n % 7}/2024" for n in data.index]), PLAN)
    assert "choose the column" in visitor.visit("history")
    assert "Which comes first?" in visitor.set("selectbox", "When each row was scored", "day")
    assert "baseline (2024-01)" in visitor.set("radio", "How the dates are written", "day")
    assert "baseline (2024-03)" in visitor.set("multiselect", "Baseline", ["2024-03"])
    assert "baseline (2024-Q1)" in visitor.set("selectbox", "One period is a", "quarter")
    assert "only one period" in visitor.set("radio", "How the dates are written", "month")
    assert visitor.session.plan.baseline == ()


def test_the_page_asks_for_the_order_of_periods(entry):
    visitor, data = Visitor(entry), cohort()
    visitor.upload(data.assign(term=[("Spring", "Fall")[n % 2] for n in data.index]), PLAN)
    visitor.visit("history")
    assert "is not known" in visitor.set("selectbox", "When each row was scored", "term")
    label = "The periods, from the earliest"
    assert "is not known" in visitor.set("multiselect", label, ["Spring"])
    assert "baseline (Spring)" in visitor.set("multiselect", label, ["Spring", "Fall"])
