"""YAML as study files need it: values stay text, and nothing can expand without bound."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import yaml

from vos_core.errors import InputError
from vos_core.study.scalars import Unquoted

MAX_BYTES = 2_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 50
TOO_DEEP = f"this is nested past the limit of {MAX_DEPTH} levels"
CHARACTERS_PER_VALUE = 100  # a long text counts as several values, or aliases could multiply it to gigabytes
FLATTENED = "!flattened"


class TextLoader(yaml.CSafeLoader):
    """Leaves scalars as text (YAML would make `no` false, `0.10` 0.1, but `1e-5` text), and refuses repeated keys."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Resolves `<<`. A mapping comes here again each time that it is merged, by then with its merged keys."""
        if node.tag != FLATTENED:
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise _fault(f"'{key.value}' is given twice; keep one", key)
                seen.add(str(key.value))
            super().flatten_mapping(node)
            node.tag = FLATTENED


TextLoader.add_constructor(FLATTENED, TextLoader.yaml_constructors[TextLoader.DEFAULT_MAPPING_TAG])
TextLoader.add_implicit_resolver("!unquoted", re.compile(""), None)
TextLoader.add_constructor("!unquoted", lambda loader, node: Unquoted(node.value))


def parse_yaml(text: bytes | str, origin: object) -> Any:
    try:
        _check_size(text)
        return yaml.load(text, TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and may meet its own limit before ours
            raise InputError(f"{origin}{line}: {TOO_DEEP}") from None
        is_of_syntax = isinstance(error, yaml.scanner.ScannerError)
        hint = ". Indent with spaces, and quote text that has : or #" if is_of_syntax else ""
        raise InputError(f"{origin}{line}: {error.problem}{hint}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{origin}: {str(error).splitlines()[0]}. Save it as UTF-8.") from None
    except (ValueError, LookupError, AttributeError) as error:  # PyYAML's, on such as `!!int many`
        raise InputError(f"{origin}: a value does not fit its !!tag ({error}). Remove the tag.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Run this in a study folder: a checkout, or one made by `vos init`.")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path} has {size:,} bytes; the limit for a study file is {MAX_BYTES:,}. Split the study.")
    content = parse_yaml(path.read_bytes(), path) or {}
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of `setting: value`.")
    return content


@dataclass
class Extent:
    """Of a value, with its aliases expanded."""

    anchor: str | None = None
    values: int = 1
    depth: int = 0


def _check_size(text: bytes | str) -> None:
    """On the parser's events, so that nothing has been expanded yet and nothing recurses."""
    anchored: dict[str | None, Extent] = {}
    unclosed = [Extent()]  # the file, then the lists and mappings that we are in
    total = 0
    for event in yaml.parse(text, TextLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append(Extent(event.anchor))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            _add(unclosed.pop(), unclosed[-1], anchored)
        elif isinstance(event, yaml.ScalarEvent):
            extent = Extent(event.anchor, 1 + len(event.value) // CHARACTERS_PER_VALUE)
            total += _add(extent, unclosed[-1], anchored)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise _fault(f"*{event.anchor} must come after the whole value that &{event.anchor} names", event)
            total += _add(anchored[event.anchor], unclosed[-1], anchored)
        if total > MAX_VALUES:
            raise _fault(f"with its aliases expanded, this passes the limit of {MAX_VALUES:,} values", event)
        if len(unclosed) - 1 + unclosed[-1].depth > MAX_DEPTH:
            raise _fault(TOO_DEEP, event)


def _add(extent: Extent, parent: Extent, anchored: dict[str | None, Extent]) -> int:
    anchored[extent.anchor] = extent
    parent.values += extent.values
    parent.depth = max(parent.depth, extent.depth + 1)
    return extent.values


def _fault(problem: str, where: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(None, None, problem, where.start_mark)
