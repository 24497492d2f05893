"""Atomic writes, and JSON files that carry a format version."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vos_core.errors import InputError

FORMAT = 1


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a new folder, that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield scratch
        if scratch.is_file():
            with scratch.open("rb") as file:
                os.fsync(file.fileno())  # else a node that loses power can leave an empty file under the final name
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT, **content}, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    return _parse(path.read_bytes(), path)


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    return [_parse(line, path) for line in path.read_bytes().splitlines()]


def _parse(text: bytes, path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(text)
        version = content.pop("format")
    except ValueError, KeyError, TypeError, AttributeError:
        raise damaged(path) from None
    check_format(version, path)
    return content


def damaged(path: Path, cause: str = "is damaged") -> InputError:
    """A job's files stand or fall together. Any other file's folder may hold the whole study."""
    remove = path.parent if path.with_name("job.json").exists() else "it"
    return InputError(f"{path} {cause}. Restore it from a copy, or remove {remove} to have it made again.")


def check_format(version: object, path: Path) -> None:
    if str(version) != str(FORMAT):
        raise InputError(f"{path}: format version {version}, but this release reads {FORMAT}. Upgrade vos-ablations.")
