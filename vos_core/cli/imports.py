"""Importing torch is most of a short job's time, and a third of that is the garbage collector finding nothing."""

import atexit
import gc
import sys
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


@atexit.register
def _unfreeze_for_triton() -> None:
    """Triton, which parts of torch import, would end by listing its frozen objects as leaks."""
    if "triton" in sys.modules:
        gc.unfreeze()
