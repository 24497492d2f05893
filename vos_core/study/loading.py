"""Study files -> a validated Study. Snakemake and the `vos` commands both come through here."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from vos_core.errors import InputError
from vos_core.kinds import KINDS
from vos_core.study.settings import Study
from vos_core.study.yaml_files import parse_yaml, read_yaml

CHOICE_KEYS = {kind.key for kind in KINDS.values()}


def parse_override(argument: str) -> dict[str, Any]:
    key, equals, value = argument.partition("=")
    if not equals:
        raise InputError(f"--config {argument}: expected name=value. A target such as `tables` goes before --config.")
    is_yaml = value.startswith(("{", "[")) or value in ("", "null")
    return {key: parse_yaml(value, f"--config {key}") if is_yaml else value}


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge; anything else replaces."""
    merged = dict(base)
    for key, value in overrides.items():
        if key in CHOICE_KEYS:
            merged[key] = merge_choices(merged.get(key), value)
        elif isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            merged[key] = merge(merged[key], value)
        else:
            merged[key] = value
    return merged


def merge_choices(earlier: Any, later: Any) -> Any:
    """Settings change the component that is chosen. Another name chooses anew, and leaves the old one's settings."""
    if isinstance(earlier, list) and isinstance(later, Mapping) and "name" not in later:
        return _merge_into_list(earlier, later)
    old, new = ({"name": choice} if isinstance(choice, str) else choice for choice in (earlier, later))
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return later
    if "name" in old and new.get("name", old["name"]) != old["name"]:
        return later
    return later if isinstance(later, str) and old.keys() == {"name"} else merge(old, new)


def _merge_into_list(choices: list[Any], later: Mapping[str, Any]) -> Any:
    """Of several components, each goes by its position: {2: {sigma: 1}} changes the second."""
    by_position = {str(position): choice for position, choice in enumerate(choices, 1)}
    if not later.keys() <= by_position.keys():
        return merge_choices(choices[0], later) if len(choices) == 1 else later
    return [merge_choices(choice, later[at]) if at in later else choice for at, choice in by_position.items()]


def suggest(name: str, known: Iterable[str]) -> str:
    """Only what a slip of the fingers explains: one in a short name, and two in a long one."""
    close, section = {}, name[: name.rfind(".") + 1]  # a section's name makes no setting long
    for other in known:
        shared = len(section) if other.startswith(section) else 0
        typed, meant = (re.sub("[-_ ]", "_", text[shared:].lower()) for text in (name, other))
        allowed = 0 if len(typed) < 3 else 1 if len(typed) < 10 else 2
        if abs(len(typed) - len(meant)) <= allowed and (slips := _slips(typed, meant)) <= allowed:
            close[other] = slips
    nearest = sorted(f"'{other}'" for other, slips in close.items() if slips == min(close.values()))
    return f" Did you mean {' or '.join(nearest[:3])}?" if nearest else ""


def _slips(a: str, b: str) -> int:
    """How many letters must be added, dropped, changed or swapped with a neighbour."""
    table = [[i + j for j in range(len(b) + 1)] for i in range(len(a) + 1)]
    for i, j in product(range(1, len(a) + 1), range(1, len(b) + 1)):
        table[i][j] = min(table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (a[i - 1] != b[j - 1]))
        if i > 1 and j > 1 and a[i - 2 : i] == b[j - 2 : j][::-1]:
            table[i][j] = min(table[i][j], table[i - 2][j - 2] + 1)
    return table[-1][-1]


def validate[Model: BaseModel](model: type[Model], content: Mapping[str, Any], prefix: str = "") -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        faults: dict[str, list[str]] = {}
        for fault in error.errors():
            path = _setting_path(content, fault["loc"], fault["type"] == "missing")
            if fault["type"] == "extra_forbidden":
                message = f"no such setting.{suggest(path[-1], _field_names(model, path[:-1]))}"
            elif fault["type"] == "string_pattern_mismatch":
                message = f"'{fault['input']}' becomes part of a path, so use only letters, digits and _ . + -"
            else:
                got = f" (got '{fault['input']}')" if isinstance(fault["input"], str) else ""
                message = fault["msg"].removeprefix("Value error, ") + got
            faults.setdefault(".".join(path), []).append(message)
        # A union fails once per member; the member that got furthest says most.
        deepest = [path for path in faults if not any(other.startswith(f"{path}.") for other in faults)]
        lines = [f"{prefix}{path}{': ' if path else ''}{'; or '.join(faults[path])}" for path in deepest]
        raise InputError(*lines) from None


def load_study(folder: Path, configfiles: Sequence[Path] = (), overrides: Sequence[str] = ()) -> Study:
    content = {"matrix": read_yaml(folder / "workflow/matrix.yaml")}
    for layer in (read_yaml(folder / "config.yaml"), *map(read_yaml, configfiles), *map(parse_override, overrides)):
        content = merge(content, layer)
        _order_columns(content, layer)
    return validate(Study, content)


def _order_columns(merged: dict[str, Any], layer: Mapping[str, Any]) -> None:
    """Rows that come with all their columns are labelled in that order, not in an earlier file's."""
    tables = matrix.get("tables") if isinstance(matrix := layer.get("matrix"), dict) else None
    for name, table in tables.items() if isinstance(tables, dict) else ():
        if isinstance(table, dict) and "groups" in table and isinstance(columns := table.get("columns"), dict):
            result = merged["matrix"]["tables"][name]
            if result["columns"].keys() == columns.keys():
                result["columns"] = columns


def _setting_path(content: Any, location: Sequence[int | str], missing: bool) -> list[str]:
    """Pydantic's location, less the names that it gives to the members of a union."""
    path = []
    for part in location:
        if (isinstance(content, Mapping) and part in content) or (isinstance(content, list) and isinstance(part, int)):
            path.append(str(part))
            content = content[part] if isinstance(content, Mapping) or int(part) < len(content) else None  # type: ignore[index]
        elif missing and part is location[-1]:
            path.append(str(part))
    return path


def _field_names(annotation: Any, section: Sequence[str]) -> set[str]:
    """Those that the section has: a name from another would be refused in its turn."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        if not section:
            return set(fields)
        return _field_names(fields[section[0]].annotation, section[1:]) if section[0] in fields else set()
    within = section[1:] if get_origin(annotation) in (dict, list) else section
    return set().union(*(_field_names(member, within) for member in get_args(annotation)))
