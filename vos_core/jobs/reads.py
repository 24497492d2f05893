"""What a job read that its key cannot know: the files that a plug-in opens, hub weights, its parents' very bytes.

Each job lists these in its folder as it goes. Its result stands only while they are what it read.
"""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from vos_core.digests import cached_digest, digest, is_clutter
from vos_core.errors import InputError
from vos_core.files import FORMAT, damaged, read_json_lines
from vos_core.jobs.checksums import outputs_digest
from vos_core.jobs.job import HASH_CACHE, READS, RECORD, Job
from vos_core.jobs.libraries import by_commit, is_in_a_cache
from vos_core.jobs.listings import listing_digest
from vos_core.study.syntax import source_digest

# A `download` may go from its cache and be fetched again. What is `written` is the job's own, and no input.
Kind = Literal["file", "code", "download", "listing", "parent", "videos", "written"]


@dataclass(frozen=True)
class Read:
    kind: Kind
    path: str  # relative if in the working directory, so that a copy of the study checks its own files
    digest: str | None = None  # None if there was nothing at the path
    absolute: str | None = None  # as it was opened, if that was not by `path`


def kind_of(path: Path) -> Kind:
    return "code" if path.suffix == ".py" else "file"


def digest_now(kind: Kind, path: Path, results: Path) -> str | None:
    if kind == "parent":
        return outputs_digest(results / path)
    if kind == "videos":
        return listing_digest(str(path), results)
    if not os.path.exists(path := by_commit(path)):  # noqa: PTH110 (false, not an error, for a path that cannot be reached)
        return None
    if kind == "listing":
        return digest(sorted(entry.name for entry in path.glob("*") if not is_clutter(entry.name)))
    if kind == "code":
        return cached_digest(results / HASH_CACHE, path, _code_digest)
    return cached_digest(results / HASH_CACHE, path)


def add_read(folder: Path, read: Read) -> None:
    """A line at a time: it must outlast a kill, and a training's processes all write here."""
    with (folder / READS).open("a", encoding="utf-8") as file:
        file.write(json.dumps({"format": FORMAT, **asdict(read)}) + "\n")


def reads_of(folder: Path) -> list[Read]:
    listed = _listed(folder)
    own = {read.path for read in listed if read.kind == "written"}
    return [read for read in listed if read.path not in own]


def written_by(folder: Path) -> list[Path]:
    return [Path(read.path) for read in _listed(folder) if read.kind == "written"]


def option_paths(job: Job) -> list[Path]:
    """Each text in its plug-ins' settings, taken for a path."""
    texts = _strings([plug_in["settings"] for plug_in in job.plug_ins])
    return [Path(os.path.expanduser(text)) for text in texts if text]  # noqa: PTH111 (never raises)


def named_paths(job: Job, results: Path) -> list[Path]:
    """The files and folders that its options name. A library may read those in ways that no one can observe."""
    found = [path for path in option_paths(job) if os.path.isfile(path) or os.path.isdir(path)]  # noqa: PTH112, PTH113
    ours = (Path.cwd(), results.resolve())  # a value such as "." or "/" is no input
    return [path for path in found if not any(place.is_relative_to(path.resolve()) for place in ours)]


class ReadChecker:
    """Compares jobs' reads with what is there now, looking at each file once."""

    def __init__(self, results: Path) -> None:
        self.results = results
        self._now: dict[tuple[Kind, str], str | None] = {}

    def changes(self, job: str) -> dict[Read, str | None]:
        """Each of its reads that would now give something else, with the digest of that."""
        changes: dict[Read, str | None] = {}
        for read in reads_of(self.results / job):
            found = [now for path in (read.path, read.absolute) if path and (now := self._digest(read.kind, path))]
            if other := next((now for now in found if now != read.digest), None):
                changes[read] = other
            elif read.digest and not found and not _can_be_made_again(read):
                changes[read] = None
        return changes

    def _digest(self, kind: Kind, path: str) -> str | None:
        if (kind, path) not in self._now:
            self._now[kind, path] = digest_now(kind, Path(path), self.results)
        return self._now[kind, path]


def require_one_version(results: Path, jobs: Iterable[str]) -> None:
    """Something may change while a study runs. Jobs from before and after that must not meet in one table."""
    jobs = list(jobs)
    seen: dict[tuple[Kind, str], str | None] = {("parent", job): outputs_digest(results / job) for job in jobs}
    for job in jobs:
        for read in reads_of(results / job):
            known = seen.setdefault((read.kind, read.path), read.digest)
            if known and read.digest and known != read.digest:
                raise InputError(
                    f"{read.path} changed while the study ran, so its results come from two versions of that. "
                    "Run the study again: it redoes those that are outdated."
                )


def _listed(folder: Path) -> list[Read]:
    if not (folder / READS).exists():
        return []
    if not (lines := read_json_lines(folder / READS)) and (folder / RECORD).exists():
        raise damaged(folder / READS, "is empty, so nothing shows that its job's result is current")
    return list(dict.fromkeys(Read(**line) for line in lines))


def _can_be_made_again(read: Read) -> bool:
    return read.kind in ("download", "parent", "videos") or is_in_a_cache(Path(read.path).absolute())


def _code_digest(path: Path, files: list[Path]) -> str:
    try:
        return source_digest(path.read_bytes())
    except SyntaxError, ValueError:
        return digest(path.read_bytes().hex())


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
