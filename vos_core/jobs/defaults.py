"""Which of a job's settings are at their default. Work that is older than such a setting was done as it says."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class AtDefault:
    """Marks a value while planning puts a job's settings together."""

    value: Any


def unmarked(settings: Any) -> Any:
    if isinstance(settings, AtDefault):
        return unmarked(settings.value)
    if isinstance(settings, dict):
        return {key: unmarked(value) for key, value in settings.items()}
    return [unmarked(item) for item in settings] if isinstance(settings, list) else settings


def paths_at_default(settings: Any) -> list[list[str]]:
    """For each such setting, the paths of its value's parts."""
    marked = ((path, value) for path, value in by_path(settings) if isinstance(value, AtDefault))
    return [[part for part, _ in by_path(unmarked(value), path)] for path, value in marked]


def agree(old: Mapping[str, Any], new: Mapping[str, Any], at_default: Sequence[Sequence[str]]) -> bool:
    """As `differing_settings` finding none, but for settings that are by path already, and far quicker."""
    return old.items() <= new.items() and new.keys() - old.keys() <= _added_since(old, at_default)


def differing_settings(
    old: Mapping[str, Any], new: Mapping[str, Any], at_default: Sequence[Sequence[str]]
) -> dict[str, Any]:
    """Path -> (the old value, the new one)."""
    before, now = dict(by_path(old)), dict(by_path(new))
    paths = differing_paths(before, now, at_default)
    return {path: (before.get(path, "unset"), now.get(path, "unset")) for path in paths}


def differing_paths(old: Mapping[str, Any], new: Mapping[str, Any], at_default: Sequence[Sequence[str]]) -> list[str]:
    """Of settings that are by path already."""
    differing = [path for path in {**new, **old} if old.get(path, "unset") != new.get(path, "unset")]
    added = _added_since(old, at_default) if any(path not in old for path in differing) else set()
    return [path for path in differing if path not in added]


def _added_since(old: Mapping[str, Any], at_default: Sequence[Sequence[str]]) -> set[str]:
    """A setting of which the old job has a part is not new: its value has changed."""
    return {part for parts in at_default if old.keys().isdisjoint(parts) for part in parts}


def by_path(settings: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """A component's name stands at the component's own path, whether or not it has settings."""
    if isinstance(settings, dict):
        for key, value in settings.items():
            yield from by_path(value, path if key == "name" else f"{path}.{key}".lstrip("."))
    elif isinstance(settings, list) and any(not isinstance(item, int | float) for item in settings):
        for position, item in enumerate(settings, 1):
            yield from by_path(item, f"{path}.{position}")
    else:
        yield path, settings
