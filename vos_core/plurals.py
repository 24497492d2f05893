"""Counts and lists, as messages and captions spell them."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def first_few(texts: Sequence[str], most: int) -> str:
    """As in "a, b, c and 4 more"."""
    shown = ", ".join(texts[:most])
    return f"{shown} and {len(texts) - most} more" if len(texts) > most else shown
