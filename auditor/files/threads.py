"""Work on several cores. Arrow and hashlib release the interpreter's lock."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Column = TypeVar("Column")
Result = TypeVar("Result")


def in_background(work: Callable[[memoryview], Result], data: memoryview) -> Future[Result]:
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work, data)
    pool.shutdown(wait=False)
    return future


def each_column(work: Callable[[Column], Result], columns: Iterable[Column]) -> list[Result]:
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, columns))
