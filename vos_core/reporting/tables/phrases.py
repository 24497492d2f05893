"""Numbers, values and lists as text."""

from collections.abc import Iterable
from typing import Any


def number(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def quoted_number(value: float, digits: int) -> str:
    """With no decimal that its source did not give."""
    return number(value, min(digits, len(repr(value).partition(".")[2])))


def signed(value: float, digits: int = 1) -> str:
    return f"{value:+z.{digits}f}".replace("-", "\N{MINUS SIGN}")


def bracketed(interval: tuple[float, float], digits: int = 1) -> str:
    low, high = (signed(end, interval_digits(interval, digits)) for end in interval)
    return f"[{low}, {high}]"


def with_interval(value: float, interval: tuple[float, float], digits: int = 1) -> str:
    return f"{signed(value, interval_digits(interval, digits))} {bracketed(interval, digits)}"


def interval_digits(interval: tuple[float, float], digits: int) -> int:
    """One more decimal where these would hide on which side of zero an end lies."""
    return digits + 1 if any(0 < abs(end) < 0.5 / 10**digits for end in interval) else digits


def listed(texts: Iterable[str], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    *others, last = texts
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def show(value: Any) -> str:
    """A setting's value, much as a study file would give it."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, list):
        return f"[{', '.join(map(show, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {show(item)}" for key, item in value.items()) + "}"
    return str(value)
