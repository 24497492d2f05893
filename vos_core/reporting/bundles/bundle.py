"""A bundle: a study's description and its jobs' results, which is all that tables are made from."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from vos_core.errors import InputError
from vos_core.jobs.job import Job
from vos_core.jobs.manifests import verify_sources
from vos_core.jobs.reads import reads_of
from vos_core.reporting.readers import JobReader
from vos_core.reporting.runs import CellResult, load_cells

if TYPE_CHECKING:
    from vos_core.data.video import Video

NO_FRAMES = "A bundle holds no frames or masks."


@dataclass(frozen=True, eq=False)
class Bundle:
    origin: str  # what messages call it
    study: dict[str, Any]  # as planning/export.py describes it
    jobs: dict[str, dict[str, Any]]  # by name, each as `job_entry` gives it

    @classmethod
    def of_results(cls, study: dict[str, Any], results: Path) -> Self:
        """Of the jobs that have finished by now. The others are pending in it."""
        verify_sources(study, results)
        reader = JobReader(results)
        if unchecked := [name for name in study["checks"] if not reader.record(name)]:  # as for a leak into val
            raise InputError(f"{results / unchecked[0]}: this check of the data has not passed. Run the study first.")
        return cls(str(results), study, {name: _read_job(name, reader) for name in job_names(study)})

    @cached_property
    def cells(self) -> dict[str, CellResult]:
        return load_cells(self.study, BundleReader(self))

    def count_runs(self) -> tuple[int, int]:
        """Those that have finished, and all."""
        runs = [run for cell in self.cells.values() for run in cell.distinct_runs]
        return sum(run.status != "pending" for run in runs), len(runs)


class BundleReader(JobReader):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(Path(bundle.origin))
        self.entries = bundle.jobs

    def _job(self, name: str) -> Job:
        job = Job(**self.entries[name]["job"])
        vars(job)["key"] = self.entries[name]["key"]  # its settings may have lost a path, and so give another
        return job

    def _record(self, name: str) -> dict[str, Any]:
        return dict(self.entries[name]["record"])

    def _scores(self, name: str) -> dict[str, Any]:
        return dict(self.entries[name]["scores"])

    def curves(self, name: str) -> list[list[dict[str, Any]]]:
        return list(self.entries[name]["curves"])

    def videos(self, score: str) -> list[Video]:
        raise InputError(NO_FRAMES)

    def predictions(self, score: str) -> AbstractContextManager[Path]:  # type: ignore[override]
        raise InputError(NO_FRAMES)


def job_entry(job: Job, record: dict[str, Any], **results: Any) -> dict[str, Any]:
    return {"key": job.key, "job": asdict(job), "record": record, "scores": {}, "curves": [], "reads": {}} | results


def job_names(study: dict[str, Any]) -> list[str]:
    cells = study["cells"].values()
    of_runs = {name for cell in cells for run in cell["runs"] for name in (*run["jobs"], run["score"])}
    return sorted(of_runs | {cell["cost"] for cell in cells if cell.get("cost")})


def with_seeds(study: dict[str, Any], seeds: Collection[int]) -> dict[str, Any]:
    """Outside masks stay whole, as their seeds only number them. So does a cell that has none of these seeds."""
    known = {*study["seeds"], *(run["seed"] for cell in study["cells"].values() for run in cell["runs"])} - {None}
    if unknown := sorted(set(seeds) - known):
        raise InputError(f"The study has no seed {unknown[0]}; its seeds are {sorted(known)}.")

    def narrowed(cell: dict[str, Any]) -> dict[str, Any]:
        runs = [run for run in cell["runs"] if run["seed"] in seeds]
        return cell | {"runs": runs} if runs and "masks" not in cell["settings"] else cell

    return study | {"seeds": sorted(set(seeds)), "cells": {name: narrowed(c) for name, c in study["cells"].items()}}


def _read_job(name: str, reader: JobReader) -> dict[str, Any]:
    job, record = reader.job(name), reader.record(name)
    if not record:
        return job_entry(job, {})
    reads = {
        Path(read.path).name if read.kind == "download" else read.path: read.digest  # each machine has its own cache
        for read in reads_of(reader.results / name)
        if read.kind in ("file", "code", "download") and read.digest
    }
    scores = reader.scores(name) if job.stage == "score" else {}
    return job_entry(job, record, scores=scores, curves=reader.curves(name), reads=reads)
