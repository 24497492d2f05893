"""What of a results folder is in use: by the study's cells, by its last run, and as anyone's data."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from vos_core.data.layouts import open_split
from vos_core.errors import InputError
from vos_core.files import read_json, write_json
from vos_core.jobs.reads import named_paths, reads_of
from vos_core.jobs.setup import SITE_FILE, Setup
from vos_core.jobs.stages import PRODUCERS
from vos_core.planning.graph import Choose
from vos_core.planning.plan import Plan, load_plan

LAST_RUN = "last-run.json"


@dataclass(frozen=True)
class Usage:
    jobs: set[str]
    inputs: dict[Path, str]  # a file or folder that is read where it lies -> who reads it

    def reader_of(self, folder: Path) -> str | None:
        """Who would miss the folder, and what in it."""
        folder = folder.resolve()
        path = self._input_within.get(folder) or next((above for above in folder.parents if above in self.inputs), None)
        return f"{self.inputs[path]} reads {path}" if path else None

    @cached_property
    def _input_within(self) -> dict[Path, Path]:
        """The first in each folder that holds any. A data set has two inputs a video, too many to search each time."""
        return {folder: path for path in reversed(self.inputs) for folder in (path, *path.parents)}


def remember_run(plan: Plan, configfiles: Sequence[Path], overrides: Sequence[str]) -> None:
    """It is easy to leave out one of these flags later, and then all that the study made would look unused."""
    files = [os.path.relpath(file) if file.is_relative_to(Path.cwd()) else str(file) for file in configfiles]
    flags = {"configfiles": files, "overrides": list(overrides)}
    write_json(plan.results / LAST_RUN, flags | {"jobs": list(plan.graph.jobs)})


def whole_study(plan: Plan, choose: Choose | None = None, strict: bool = False) -> list[Plan]:
    """Running some of a study's tables or seeds, or leaving out test-dev, does not disown the rest.

    If `strict`, a table that cannot be planned is an error, as no one can then say what it uses.
    """
    jobs = plan.graph.store.jobs
    seeds = {job.settings["seed"] for job in jobs.values() if "seed" in job.settings and job.stage not in PRODUCERS}
    has_test_dev = any(job.settings.get("split") == "test-dev" and plan.is_done(name) for name, job in jobs.items())
    wider: dict[str, Any] = {"more_seeds": sorted(seeds), "test_dev": plan.study.test_dev or has_test_dev}
    tables = list(plan.study.matrix.tables)
    plans = [plan.replan(choose, tables=tables, **wider)] if strict else plan.replan_tables(tables, choose, **wider)
    return [plan.replan(choose), *plans]


def find_usage(plan: Plan, strict: bool) -> Usage:
    plans = whole_study(plan, strict=strict)
    jobs: set[str] = set()
    if (plan.results / LAST_RUN).exists():
        last = read_json(plan.results / LAST_RUN)
        try:
            then = load_plan(plan.folder, list(map(Path, last["configfiles"])), last["overrides"])
            plans += whole_study(then)
        except InputError:
            jobs.update(last["jobs"])
    jobs.update(*(each.graph.jobs for each in plans))
    inputs = [*(pair for each in plans for pair in _inputs_of_cells(each)), *_inputs_of_all_studies(plan.results)]
    return Usage(jobs, {path.resolve(): reader for path, reader in reversed(inputs)})


def _inputs_of_cells(plan: Plan) -> Iterator[tuple[Path, str]]:
    copied = _code_from_results(plan)
    for name, cells in plan.cells_by_job().items():
        job = plan.graph.jobs[name]
        paths = [path for path, key in plan.datasets.files.items() if key in job.data.values()]
        paths += [path for key, path in plan.graph.setup.inputs.items() if key in job.data.values()]
        paths += [link for path in paths if path.is_dir() for link in path.iterdir() if link.is_symlink()]
        paths += named_paths(job, plan.results)
        paths += copied.get(job.data.get("code", ""), [])
        paths += [Path(read.path) for read in reads_of(plan.results / name) if read.kind in ("file", "code")]
        yield from ((path, f"the cell {cells[0]}") for path in paths)
    for wanted in plan.datasets.splits:
        if (split := plan.datasets.split(*wanted)).producer is None:
            for video in open_split(split.source, split.name):  # not just its root: a data set may be made of links
                files = (video.frames[0], min(video.masks.values()))
                yield from ((file, f"the data set {split.dataset}") for file in files)


def _code_from_results(plan: Plan) -> dict[str, list[Path]]:
    """By a copy's key: a cell's `code` may be an old copy, and a command may name a small file of an old job."""
    found: dict[str, list[Path]] = {}
    results = plan.results.resolve()
    for (root, names), copy in plan.graph.code.copies.items():
        files = (root / name for name in names)
        found.setdefault(copy.key, []).extend(file for file in files if file.resolve().is_relative_to(results))
    return found


def _inputs_of_all_studies(results: Path) -> Iterator[tuple[Path, str]]:
    """The data that any run in this folder of studies has read, and the files that the other studies name."""
    for file in (*results.parent.glob(f"*/{SITE_FILE}"), *results.parent.glob(f"*/code/*/launches/*/{SITE_FILE}")):
        study = file.relative_to(results.parent).parts[0]
        with suppress(InputError, ValueError):
            setup = Setup.model_validate(read_json(file))
            paths = [place.source.root for place in setup.places.values() if not place.producer]
            if study != results.name and file.parent.name == study:
                paths += [*setup.files.values(), *setup.inputs.values(), *chain(*setup.repositories.values())]
            inside = (path for path in paths if path.resolve().is_relative_to(results.resolve()))
            yield from ((path, f"the study {study}") for path in inside)


def require_idle(plan: Plan, jobs: Iterable[str]) -> None:
    if running := [name for name in jobs if plan.is_running(name)]:
        raise InputError(f"{running[0]} is running. Wait for it, or stop it first.")
    if any(Path(".snakemake/locks").glob("*")):
        raise InputError("Snakemake is running here. Wait for it; or if it was killed, run `snakemake --unlock`.")
