"""Folders or zips of masks that were made elsewhere. Several of one name are its seeds."""

import glob
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path, PurePath, PureWindowsPath

from vos_core.data.images import SUFFIXES, natural
from vos_core.digests import files_under, is_clutter
from vos_core.errors import InputError


def seed_folders(given: Iterable[str | Path], owner: str) -> dict[int | None, Path]:
    """Paths and patterns -> the folder or zip of each seed, in natural order. A single one has the seed None."""
    folders = [Path(match) for match in natural(match for each in given for match in _matches(Path(each), owner))]
    if len(folders) == 1:
        return {None: folders[0]}
    seen: dict[frozenset[tuple[str, ...]], Path] = {}
    for folder in folders:
        if (masks := _checksums(folder)) and seen.setdefault(masks, folder) is not folder:
            raise InputError(
                f"{owner}: {seen[masks]} and {folder} hold the same masks, so they are one run and not two seeds. "
                "Leave one out, or check that the training uses its seed."
            )
    return dict(enumerate(folders))


def _matches(path: Path, owner: str) -> list[str]:
    path = path.expanduser()
    if path.exists():  # even if its name has brackets
        return [str(path)]
    if glob.escape(str(path)) == str(path):
        raise InputError(f"{owner}: {path} does not exist.")
    found = [Path(match) for match in glob.glob(str(path))]  # noqa: PTH207 (Path.glob takes no absolute pattern)
    if runs := [str(match) for match in found if match.is_dir() or match.suffix.lower() == ".zip"]:
        return runs
    raise InputError(f"{owner}: no folder or zip matches {path}. Check the pattern, which starts from {Path.cwd()}.")


def _checksums(path: Path) -> frozenset[tuple[str, ...]]:
    """Each mask's folder, name and CRC: the same for a folder and its zip. Scoring says why one has none."""
    found: dict[PurePath, int] = {}
    try:
        if path.is_dir():
            found = {
                file.relative_to(path): zlib.crc32(file.read_bytes()) for file in files_under(path) if _is_mask(file)
            }
        else:
            with zipfile.ZipFile(path) as archive:
                found = {PureWindowsPath(entry.filename): entry.CRC for entry in archive.infolist()}
    except OSError, zipfile.BadZipFile:
        return frozenset()
    masks = (name for name in found if _is_mask(name) and not any(map(is_clutter, name.parts)))
    return frozenset((*name.parts[-2:], str(found[name])) for name in masks)


def _is_mask(file: PurePath) -> bool:
    return file.suffix[1:].lower() in SUFFIXES
