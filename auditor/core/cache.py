"""The one cache. Its keys are made from every argument of a call, so none can miss a setting."""

import dataclasses
import sys
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import Enum
from functools import wraps
from threading import Lock
from types import ModuleType
from typing import Any, NamedTuple, TypeVar, cast

import cachetools
import numpy as np
import pandas as pd
from pydantic import BaseModel

Function = TypeVar("Function", bound=Callable[..., Any])


class KeyedByIdentity:
    """A base for objects too large to compare: a key holds a weak reference to them instead."""


class Entry(NamedTuple):
    value: object
    size: int
    owners: list[weakref.ref[KeyedByIdentity]]  # once one is gone, nobody can ask for this again


Store = cachetools.LRUCache[object, Entry]


class Cache:
    """The most recently used values, within `capacity` bytes, and `for_tables` more for tables.

    Tables are finished answers. They are small, and the arrays behind the next would push them out.
    """

    def __init__(self, capacity: int, for_tables: int = 0) -> None:
        self._tables, self._others = self._stores = [
            Store(room, lambda entry: entry.size) for room in (for_tables, capacity)
        ]
        self._lock = Lock()
        self._added_since_eviction = 0

    @property
    def nbytes(self) -> int:
        return int(self._tables.currsize + self._others.currsize)

    def holds(self, function: Callable[..., object], *arguments: object) -> bool:
        """Whether this call of a `cached` function would be answered at once."""
        key = fingerprint((function.__qualname__, arguments))
        return key in self._tables or key in self._others

    def call(self, function: Callable[..., object], *arguments: object) -> object:
        key = fingerprint((function.__qualname__, arguments))
        with self._lock:
            entry = self._others.get(key) or self._tables.get(key)
        if entry is None:
            value = function(*arguments)
            entry = Entry(value, size_of(value) + size_of(key), list(_owners(key)))
            is_table = _holds_table(value) and entry.size <= self._tables.maxsize
            store = self._tables if is_table else self._others
            if entry.size <= store.maxsize:
                with self._lock:
                    self._evict_orphans(entry.size)
                    store[key] = entry
        return entry.value

    def _evict_orphans(self, added: int) -> None:
        """Now and then, drop entries whose owners are gone, before they push out useful ones."""
        self._added_since_eviction += added
        if self._added_since_eviction > self._others.maxsize / 10:
            self._added_since_eviction = 0
            for store in self._stores:
                for key in list(store):
                    entry = cachetools.Cache.__getitem__(store, key)  # so its place in line stays
                    if any(owner() is None for owner in entry.owners):
                        del store[key]


def cached(function: Function) -> Function:
    """Keep results in the `cache` of the first argument. Callers must not change them."""

    @wraps(function)
    def call(owner: Any, *arguments: object) -> object:
        return owner.cache.call(function, owner, *arguments)

    return cast(Function, call)


def fingerprint(value: object, inside: tuple[int, ...] = ()) -> object:
    """A hashable snapshot of `value`, equal to another's only if the two mean the same.

    `inside` has the IDs of the objects that hold it, so that a cycle of references ends.
    """
    if value is None or type(value) is str:
        return value
    if isinstance(value, int | float | Enum | type | ModuleType):
        return type(value), repr(value)
    if isinstance(value, KeyedByIdentity):
        return weakref.ref(value)
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, value.dtype.str, value.tobytes()
    if id(value) in inside:
        return inside.index(id(value))
    inside = (*inside, id(value))
    if isinstance(value, Mapping | pd.DataFrame):
        return fingerprint(list(value.items()), inside)
    if isinstance(value, pd.Series):
        return fingerprint([value.name, value.index.to_numpy(), value.to_numpy()], inside)
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        return tuple([fingerprint(part, inside) for part in value])
    if isinstance(value, BaseModel):
        return type(value), fingerprint(list(vars(value).values()), inside)
    if dataclasses.is_dataclass(value):
        fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
        return type(value), fingerprint(fields, inside)
    # Not the attributes' repr, which leaves out the middle of a long array or table.
    return type(value), repr(value), fingerprint(getattr(value, "__dict__", None), inside)


def _holds_table(value: object) -> bool:
    parts = value if isinstance(value, tuple) else [value]
    return any(isinstance(part, pd.DataFrame) for part in parts)


def _owners(key: object) -> Iterator[weakref.ref[KeyedByIdentity]]:
    if isinstance(key, weakref.ref):
        yield key
    elif isinstance(key, tuple):
        for part in key:
            yield from _owners(part)


def size_of(value: object) -> int:
    """The bytes that keeping `value` keeps. An object that grows declares its own `nbytes`."""
    if isinstance(value, np.ndarray):
        whole = value.base if isinstance(value.base, np.ndarray) else value  # a view holds it all
        return whole.nbytes + (sum(map(sys.getsizeof, value.flat)) if value.dtype == object else 0)
    if isinstance(value, pd.DataFrame):
        return int(value.memory_usage(deep=True).sum()) + 2000 * value.shape[1]
    if isinstance(value, type | Cache):  # which are there anyway
        return 0
    if isinstance(declared := getattr(value, "nbytes", None), int):
        return declared
    if isinstance(value, str):
        return sys.getsizeof(value) if value else 0
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    parts = value if isinstance(value, tuple | list) else getattr(value, "__dict__", {}).values()
    return sys.getsizeof(value) + sum(map(size_of, parts))
