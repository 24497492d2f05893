"""Study files -> a validated Study. Snakemake and the `vos` commands both come through here."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from vos_core.errors import InputError
from vos_core.study.settings import Study

Model = TypeVar("Model", bound=BaseModel)


class TextLoader(yaml.CSafeLoader):
    """Leaves scalars as text (YAML would make `no` false, `0.10` 0.1, but `1e-5` text), and refuses repeated keys."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is given twice; keep one", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(text: bytes | str, origin: object) -> Any:
    try:
        return yaml.load(text, TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = ". Indent with spaces, and quote text that has : or #" * isinstance(error, yaml.scanner.ScannerError)
        raise InputError(f"{origin}{line}: {error.problem}{hint}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{origin}: {str(error).splitlines()[0]}. Save it as UTF-8.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Run this in a study folder: a checkout, or one made by `vos init`.")
    content = parse_yaml(path.read_bytes(), path) or {}
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of `setting: value`.")
    return content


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
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both else value
    return merged


def suggest(name: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""


def validate(model: type[Model], content: Mapping[str, Any], prefix: str = "") -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        faults: dict[str, list[str]] = {}
        for fault in error.errors():
            path = _setting_path(content, fault["loc"], fault["type"] == "missing")
            if fault["type"] == "extra_forbidden":
                message = f"no such setting.{suggest(path[-1], _field_names(model) - {path[-1]})}"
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
    content = merge({"matrix": read_yaml(folder / "workflow/matrix.yaml")}, read_yaml(folder / "config.yaml"))
    for layer in (*map(read_yaml, configfiles), *map(parse_override, overrides)):
        content = merge(content, layer)
    return validate(Study, content)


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


def _field_names(annotation: Any) -> set[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return set(fields).union(*(_field_names(field.annotation) for field in fields.values()))
    return set().union(*map(_field_names, get_args(annotation)))
