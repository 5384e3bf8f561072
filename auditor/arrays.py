"""What all numeric code shares: the array type, safe division, Numba and the thread pool."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

Item = TypeVar("Item")
Returned = TypeVar("Returned")
Kernel = TypeVar("Kernel", bound=Callable[..., Any])


@np.errstate(divide="ignore", invalid="ignore")
def divide(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """A ratio that is NaN, never 0 or infinite, where the denominator is 0."""
    ratio, is_zero = np.asarray(np.divide(numerator, denominator)), np.equal(denominator, 0)
    return np.where(is_zero, np.nan, ratio) if np.count_nonzero(is_zero) else ratio


def nan_to_zero(values: ArrayLike) -> Array:
    """0 for NaN. `np.nan_to_num` takes five times as long over a few numbers."""
    return np.where(np.isnan(values), 0.0, values)


def compiled(function: Kernel, boundscheck: bool = False) -> Kernel:
    """Compile with Numba, releasing the GIL so that `in_threads` can use every core.

    Not `parallel=True`: its fallback threading layer aborts when two visitors call at once.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "boundscheck": boundscheck}
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no writable folder for the cache, as on a read-only host
        return cast(Kernel, numba.njit(**options)(function))


def inlined(function: Kernel) -> Kernel:
    """A part of `compiled` loops. A call would count references to each array that it is given."""
    return cast(Kernel, numba.njit(inline="always")(function))


def bounds_checked(function: Kernel) -> Kernel:
    """`compiled` with bounds checks, for a loop whose indices come from many callers."""
    return compiled(function, boundscheck=True)


def in_threads(function: Callable[[Item], Returned], items: Iterable[Item]) -> list[Returned]:
    """`map` on every core, or on NUMBA_NUM_THREADS of them. `function` must not call it again."""
    return list(_pool(os.getpid()).map(function, items))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(THREADS)
