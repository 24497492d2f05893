"""A study's plan: every cell's runs, and the jobs behind them."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vos_core.errors import InputError, collect
from vos_core.jobs.code import Code
from vos_core.jobs.job import RECORD, STAMP, stamp
from vos_core.jobs.kept import KeptJobs
from vos_core.jobs.locks import is_held
from vos_core.jobs.setup import SITE_FILE, Setup
from vos_core.jobs.store import Store
from vos_core.planning.checks import check_cell, check_columns
from vos_core.planning.command_run import with_command_options
from vos_core.planning.datasets import Datasets, Split
from vos_core.planning.graph import Choose, Graph
from vos_core.planning.outside_runs import outside_runs
from vos_core.planning.planned_run import PlannedRun
from vos_core.planning.precision import decide_precision
from vos_core.planning.trained_run import TrainedRun
from vos_core.planning.tuning import cite_trials
from vos_core.study.cells import Cell, select
from vos_core.study.components import CellSettings, cell_settings, check_study_defaults
from vos_core.study.labels import check_labels, labelled_settings
from vos_core.study.loading import load_study, suggest
from vos_core.study.matrix import Table
from vos_core.study.outside import Outside
from vos_core.study.settings import Study
from vos_core.study.sources import Sources


@dataclass(frozen=True)
class Plan:
    study: Study
    folder: Path  # holds the Snakefile
    graph: Graph
    datasets: Datasets
    runs: dict[str, list[PlannedRun]]  # by cell, one per seed
    tables: dict[str, Table]
    preflight: list[str]  # jobs that must pass before anything is trained

    @property
    def results(self) -> Path:
        return self.graph.results

    def is_done(self, job: str) -> bool:
        return (self.results / job / RECORD).exists()

    def is_running(self, job: str) -> bool:
        return is_held(self.results / job)

    def cell(self, name: str, seed: int | None = None) -> list[PlannedRun]:
        if runs := [run for run in self.runs.get(name, ()) if seed in (None, run.seed)]:
            return runs
        if name in self.runs:
            seeds = [run.seed for run in self.runs[name] if run.seed is not None]
            has = f"its seeds are {seeds}" if seeds else "it runs once, without a seed"
            raise InputError(f"The cell '{name}' has no run with seed {seed}; {has}.")
        if name in self.study.matrix.cells and "grid" not in self.study.matrix.cells[name]:
            raise InputError(f"The cell '{name}' is left out by the study's `tables` or `test_dev`.")
        raise InputError(f"There is no cell '{name}'.{suggest(name, self.runs)}")

    def lineage(self, run: PlannedRun) -> list[str]:
        """All its jobs, parents first."""
        ends = [run.score, run.cost] if run.cost else [run.score]
        return list(dict.fromkeys(job for end in ends for job in self.graph.lineage(end)))

    def jobs_of(self, cell: str) -> list[str]:
        return list(dict.fromkeys(job for run in self.cell(cell) for job in self.lineage(run)))

    def cells_by_job(self) -> dict[str, list[str]]:
        users: dict[str, list[str]] = {}
        for cell in self.runs:
            for job in self.jobs_of(cell):
                users.setdefault(job, []).append(cell)
        return users

    def replan(self, choose: Choose | None = None, more_seeds: Sequence[int] = (), **changes: Any) -> Plan:
        """With other settings, on the same data and code, which are not hashed again."""
        return make_plan(
            self.study.model_copy(update=changes), self.folder, self.graph.emptied(choose), more_seeds=more_seeds
        )

    def replan_tables(self, tables: list[str], choose: Choose | None = None, **changes: Any) -> Iterator[Plan]:
        """As many of the tables as can be planned: one whose data is not on this machine hinders no other."""
        try:
            yield self.replan(choose, tables=tables, **changes)
        except InputError:
            for table in tables:
                with suppress(InputError):
                    yield self.replan(choose, tables=[table], **changes)

    def freeze(self) -> None:
        """Write what jobs need in order to run by themselves, and make each stamp agree with its record."""
        for copy in self.graph.code.copies.values():
            if copy.folder in self.graph.setup.code.values():
                copy.freeze(self.results)
                self.graph.setup.repositories[copy.key] = self.graph.code.repositories(copy.key)
        self.graph.setup.save(self.results / SITE_FILE)
        for name, job in self.graph.jobs.items():
            job.freeze(self.results)
            if not self.is_done(name):
                (self.results / name / STAMP).unlink(missing_ok=True)
            elif not (self.results / name / STAMP).exists():
                stamp(self.results / name)


def load_plan(
    folder: Path, configfiles: Sequence[Path] = (), overrides: Sequence[str] = (), on_cluster: bool = False
) -> Plan:
    study = load_study(folder, configfiles, overrides)
    store = Store(study.results.expanduser() / study.name)
    setup = Setup(compute=study.compute, method_folder=folder.absolute(), commit=_commit(folder))
    graph = Graph(store, Code(setup.method_folder), setup, KeptJobs(store).choose)
    return make_plan(study, folder, graph, on_cluster)


def make_plan(
    study: Study, folder: Path, graph: Graph, on_cluster: bool = False, more_seeds: Sequence[int] = ()
) -> Plan:
    """`more_seeds` are added to every cell's."""
    cells, tables = select(study)
    settings = _settings_by_cell(study, cells, graph.code.sources)
    if faults := [
        f"table {name}: {fault}" for name, table in tables.items() for fault in check_labels(table, settings)
    ]:
        raise InputError(*faults)
    labelled = labelled_settings(tables.values(), settings)
    datasets = Datasets(study, graph)
    numerics = {"precision": decide_precision(study, graph.results, on_cluster), "tuned": study.tuned}

    def runs_of(cell: Cell) -> list[PlannedRun]:
        runs: list[PlannedRun]
        seeds = list(dict.fromkeys([*(cell.seeds or study.seeds), *more_seeds]))
        if isinstance(cell.recipe, Outside):
            runs = outside_runs(cell, settings[cell.name], seeds, datasets, graph)
        else:
            runs = [TrainedRun(cell, settings[cell.name], seed, numerics, datasets, graph) for seed in seeds]
        check_cell(runs[0], labelled[cell.name], study.compute.devices)
        return runs

    runs = dict(zip(cells, collect(runs_of, cells.values()), strict=True))
    collect(lambda item: check_columns(*item, runs), tables.items())
    for first, *_ in runs.values():
        first.tuned_by = cite_trials(first, tables, runs)
    for cell in _cells_to_measure(tables):
        runs[cell][0].add_cost()
    preflight = datasets.add_checks() + [name for name, job in graph.jobs.items() if job.stage == "backbone"]
    pairs = {(train, first.evaluated): None for first, *_ in runs.values() for train in first.trained_on}
    preflight += [datasets.add_leak_check(*pair) for pair in pairs if _are_checked_apart(*pair)]
    return Plan(study, folder, graph, datasets, runs, tables, preflight)


def _cells_to_measure(tables: dict[str, Table]) -> Iterator[str]:
    """Each row's cell on its first data set. Training time needs no job."""
    for table in tables.values():
        if set(table.costs) - {"training_time"}:
            yield from (cell for row in table.rows if row.cell for cell in table.evaluated(row.cell)[:1])


def _are_checked_apart(train: Split, evaluated: Split) -> bool:
    """A folder's own check compares its splits. Generated splits share nothing by design."""
    if evaluated.for_tuning and train.dataset == evaluated.dataset:
        return not train.for_tuning
    return train.folder != evaluated.folder and not (train.generated and evaluated.generated)


def _settings_by_cell(study: Study, cells: dict[str, Cell], sources: Sources) -> dict[str, CellSettings]:
    def settings_of(cell: Cell) -> CellSettings:
        try:
            settings = cell_settings(cell.recipe, sources)
            if isinstance(cell.recipe, Outside) and cell.recipe.infer_command:
                return with_command_options(settings, cell.recipe)
            return settings
        except InputError as error:
            raise InputError(*(f"cell {cell.name}: {fault}" for fault in error.faults)) from None

    check_study_defaults(study, sources)
    return dict(zip(cells, collect(settings_of, cells.values()), strict=True))


def _commit(folder: Path) -> str | None:
    command = "git describe --always --dirty --abbrev=40 --exclude '*'"  # through a shell, as git may be absent
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True).stdout.strip() or None
