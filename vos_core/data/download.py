"""Fetch a data set's archive, check it and unpack it."""

import sys
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import pooch

from vos_core.errors import InputError


def fetch_archive(url: str, sha256: str | None, downloads: Path, into: Path) -> None:
    """Unpack the zip at `url` into `into`, beside what is there. A copy already in `downloads` is used instead."""
    archive = downloads / PurePosixPath(unquote(urlsplit(url).path)).name
    by_hand = f"Fetch {url} by hand, save it as {archive} and run again."
    if archive.exists():
        if sha256 and (found := pooch.file_hash(str(archive))) != sha256.lower():
            raise InputError(
                f"{archive}: wrong checksum (SHA-256 {found}, expected {sha256}), so it is an error page or an "
                f"unfinished download. Delete it. {by_hand}"
            )
    else:
        _download(url, sha256, archive, by_hand)
    try:
        _unpack(archive, into)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{archive}: not a zip archive, or a damaged one ({error}). Delete it. {by_hand}") from error


def _download(url: str, sha256: str | None, archive: Path, by_hand: str) -> None:
    try:
        pooch.retrieve(url, sha256, fname=archive.name, path=archive.parent, progressbar=sys.stderr.isatty())
    except OSError as error:  # which includes every error of `requests`
        raise InputError(f"{url}: cannot be downloaded ({error}). {by_hand}") from error
    except ValueError as error:
        raise InputError(f"{url}: wrong checksum, perhaps from an error page ({error}) {by_hand}") from error
    if not zipfile.is_zipfile(archive):
        archive.unlink()  # or the next run would take it for one fetched by hand
        raise InputError(f"{url}: the download is not a zip archive, but perhaps an error page. {by_hand}")


def _unpack(archive: Path, into: Path) -> None:
    """Nothing reaches `into` until the whole archive has unpacked. Archives may share folders, as DAVIS's two do."""
    into.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive) as zipped, tempfile.TemporaryDirectory(dir=into, prefix=".partial-") as scratch:
        for name in zipped.namelist():
            if name.startswith("/") or ".." in name.split("/"):
                raise InputError(f"{archive}: its entry {name} points outside the folder. Use the official archive.")
        zipped.extractall(scratch)
        for file in [path for path in Path(scratch).rglob("*") if path.is_file()]:
            target = into / file.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
