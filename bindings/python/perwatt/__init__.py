"""Marks the phases of a Python program, for perwatt measure and perwatt tune.

Without a supervising perwatt these calls do nothing, and no library is loaded.
"""

import ctypes
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["begin", "end", "region", "work"]


def _load() -> "ctypes.CDLL | None":
    if not os.environ.get("PERWATT_REGIONS"):
        return None
    try:
        return ctypes.CDLL(os.environ.get("PERWATT_REGIONS_LIBRARY", "libperwatt_regions.so.0"))
    except OSError as error:
        warnings.warn(f"perwatt records no regions: {error}")
        return None


_library = _load()


def begin(name: str) -> None:
    if _library:
        _library.perwatt_region_begin(name.encode())


def end(name: str) -> None:
    if _library:
        _library.perwatt_region_end(name.encode())


def work(name: str, amount: float) -> None:
    """Adds to the work done in a region, in a unit of your choice."""
    if _library:
        _library.perwatt_region_work(name.encode(), ctypes.c_double(amount))


@contextmanager
def region(name: str) -> Iterator[None]:
    """For a `with` block, or as a decorator."""
    begin(name)
    try:
        yield
    finally:
        end(name)
