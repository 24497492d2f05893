"""Importing torch is most of a short job's time, and a third of that is the garbage collector finding nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def heavy_imports() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # modules stay until the process ends, so no later collection need visit them
        gc.enable()
