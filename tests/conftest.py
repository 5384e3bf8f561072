import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("helpers")
pytest_plugins = ["visitor"]


def pytest_collection_modifyitems(items):
    """A click can miss a control that the page is redrawing. A failed assertion is not retried."""
    for item in items:
        if any("Chromium" in mark.kwargs["reason"] for mark in item.iter_markers("skipif")):
            item.add_marker(pytest.mark.flaky(reruns=2, rerun_except=["AssertionError"]))
