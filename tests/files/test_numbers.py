from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from auditor.files import to_numbers

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        ([1, 0], "int8", [1, 0]),
        ([1, None], "Int64", [1, NAN]),
        ([0.5, None], "Float64", [0.5, NAN]),
        ([0.5, None], "double[pyarrow]", [0.5, NAN]),
        ([True, False], "bool", [1, 0]),
        ([True, None], "boolean", [1, NAN]),
        ([2, None, 1], "category", [2, NAN, 1]),
        (["0,5", "NA", None], "category", [0.5, NAN, NAN]),
        ([True, None, False], "category", [1, NAN, 0]),
        ([None, None], "category", [NAN, NAN]),
        ([Decimal("0.1"), None, 2, "3", True, 1e-9, pd.NA], object, [0.1, NAN, 2, 3, 1, 1e-9, NAN]),
        ([2**60 + 1, None], object, [2**60 + 1, NAN]),
        ([" 0.5 ", "01", "1e-3", "-inf", None], "string", [0.5, 1, 0.001, -np.inf, NAN]),
        (["NA", "n/a", "NaN", "NULL", "None", ".", "\\N", "#N/A", " "], "str", [NAN] * 9),
        (["85%", "0.7 %", "0", "0.5"], "str", [0.85, 0.007, 0, 0.5]),
        (["0,85", "1,234", "1,5E-3"], "str", [0.85, 1.234, 0.0015]),
        (["12,5%"], "str", [0.125]),
        (["0,850"], "str", [0.85]),
        (["1,234.5", "1,234"], "str", [1234.5, 1234]),
        (["1.234,5", "1.234"], "str", [1234.5, 1234]),
        (["1\u202f234", "−1'000"], "str", [1234, -1000]),
        (["1.234"], "str", [1.234]),
        ([], "str", []),
    ],
)
def test_columns_of_any_kind(cells, dtype, expected):
    numbers = to_numbers(pd.Series(cells, dtype=dtype))
    assert_array_equal(numbers, np.array(expected, dtype=np.float64), strict=True)


@pytest.mark.parametrize(
    "dtype", ["float32", "Float32", "float[pyarrow]", pd.CategoricalDtype(np.float32([0.7]))]
)
def test_float32_stays_float32(dtype):
    numbers = to_numbers(pd.Series([np.float32(0.7), None], dtype=dtype))
    assert_array_equal(numbers, np.float32([0.7, NAN]), strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_are_not_copied(dtype):
    column = pd.Series([0.7, NAN], dtype=dtype)
    assert np.shares_memory(to_numbers(column), column.to_numpy())


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(["{!r}", "{:.25e}", "{:f}"])
)
def test_text_is_converted_as_float_converts_it(numbers, form):
    text = [form.format(number) for number in numbers]
    assert to_numbers(pd.Series(text)).tolist() == [float(cell) for cell in text]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["0.5", "high", "high", "NA"], "2 values that cannot be read as a number, such as 'high'"),
        (["0.5", "0.7", "0,5"], "1 value with another decimal mark .* '0,5'"),
        (["1,234", "5"], "1 value whose comma .* '1,234'"),
        (["90%", "85"], "1 value without a % sign .* '85'"),
        (["1,2,3"], "1 value that cannot"),
        (["\u0661\u0662"], "1 value that cannot"),
        (["1" * 100_000 + "x"], "1 value that cannot"),
        (pd.to_datetime(["2024-01-01"]), "1 value that cannot"),
    ],
)
@pytest.mark.parametrize("as_category", [False, True])
def test_refusals_name_the_column_the_count_and_a_value(cells, message, as_category):
    column = pd.Series(cells, name="risk", dtype="category" if as_category else None)
    with pytest.raises(ValueError, match=f"Column 'risk' has {message}"):
        to_numbers(column)
