"""What all numeric code shares: one array type, one division, one way to compile."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def divide(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """A ratio that is NaN, never 0 or infinite, where the denominator is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.equal(denominator, 0), np.nan, np.divide(numerator, denominator))


def compiled(function: Kernel) -> Kernel:
    """Compile with Numba, releasing the GIL so that `in_threads` can use every core.

    Not `parallel=True`: its fallback threading layer aborts when two visitors call at once.
    """
    try:
        return cast(Kernel, numba.njit(nogil=True, cache=True, error_model="numpy")(function))
    except RuntimeError:  # no writable folder for the cache, as on a read-only host
        return cast(Kernel, numba.njit(nogil=True, error_model="numpy")(function))


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """`map` over as many threads as NUMBA_NUM_THREADS allows: by default, one a core."""
    with ThreadPoolExecutor(int(os.getenv("NUMBA_NUM_THREADS") or os.cpu_count() or 1)) as pool:
        return list(pool.map(function, items))
