"""The text files that describe a split: lists of videos."""

import unicodedata
from collections.abc import Collection
from pathlib import Path

from vos_core.data.images import natural
from vos_core.errors import InputError
from vos_core.plurals import first_few


def nfc(name: str) -> str:
    """One spelling of accents: macOS stores them apart from their letters, and people type them joined."""
    return unicodedata.normalize("NFC", name)


def some_names(names: Collection[str]) -> str:
    """A list of names short enough for a message."""
    return first_few(natural(names), 5)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error


def read_names(path: Path) -> set[str]:
    """One video a line; or, as in DAVIS 2016, lines of `/JPEGImages/480p/<video>/<frame> /Annotations/...`."""
    lines = (line.strip().rstrip("/") for line in read_text(path).splitlines())
    names = {nfc(line.split("/")[-2] if "/" in line else line) for line in lines if line}
    if not names:
        raise InputError(f"{path}: lists no videos. Write one name a line.")
    return names
