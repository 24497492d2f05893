"""The notes under a table: how to read it, and all that a reader could otherwise wrongly take for granted."""

from collections.abc import Iterable, Iterator

from vos_core.plurals import counted
from vos_core.reporting.provenance import masks_folder
from vos_core.reporting.runs import CellResult, RunResult
from vos_core.reporting.tables import tuning
from vos_core.reporting.tables.decisions import decisions
from vos_core.reporting.tables.departures import table_departures
from vos_core.reporting.tables.differences import (
    changes_from_baseline,
    partly_applying,
    training_steps,
    unlabelled_differences,
)
from vos_core.reporting.tables.environments import mixed_environments
from vos_core.reporting.tables.phrases import listed
from vos_core.reporting.tables.rows import QuotedRow, ResultRow, ResultTable
from vos_core.reporting.tables.settings import is_sam2
from vos_core.reporting.tables.statistics_notes import on_statistics


def sentences(clauses: Iterable[str]) -> str:
    """They start with a setting's or a library's name, which must keep its case."""
    return ". Also, ".join(clauses) + "."


def all_notes(table: ResultTable, with_statistics: bool) -> list[str]:
    def of_one_dataset(part: ResultTable) -> Iterator[str]:
        yield from on_measures(part)
        yield from on_statistics(part) if with_statistics else ()
        yield from on_sources(part)
        yield from tuning.in_full(part)
        yield from on_settings(part)
        yield from on_environments(part)
        yield from on_the_paper(part, table_departures(part)) if table.mirrors_the_paper else ()

    return [*table.notes, *table.for_each_dataset(of_one_dataset), *on_costs(table)]


def provenance(table: ResultTable) -> Iterator[str]:
    """A key stands for all that went into a run. Each cell's scores.json spells that out."""
    for part in table.parts:
        for cell in part.cells:
            yield f'Cell {cell.name} ("{part.name_of(cell)}") has {listed(map(_key_of, cell.distinct_runs))}.'


def _key_of(run: RunResult) -> str:
    seed = [] if run.seed is None else [f"seed {run.seed}"]
    about = ", ".join([*seed, *masks_folder(run).values()])
    return f"key {run.key[:10]} ({about})" if about else f"key {run.key[:10]}"


def on_measures(table: ResultTable) -> Iterator[str]:
    scored = [run.scores for cell in table.cells for run in cell.runs_with("scored")]
    definitions = {"G": "the mean of J and F"}  # 0.2.0 stored none
    definitions |= {name: text for scores in scored for name, text in scores.get("definitions", {}).items()}
    if defined := [f"{measure} is {definitions[measure]}" for measure in table.measures if measure in definitions]:
        yield f"{'. '.join(defined)}."


def on_costs(table: ResultTable) -> Iterator[str]:
    rows = [row for part in table.parts for row in part.rows if row.cost]
    records = [record for row in rows if "frames" in (record := row.cell.runs[0].reader.record(str(row.cost)))]
    if records and set(table.style.costs) - {"training_time"}:
        timed = listed(dict.fromkeys(f"{r['frames']} frames of {counted(r['videos'], 'video')}" for r in records), "or")
        yield (
            f"Costs are measured by a job that runs alone, after a warm-up, on {timed}, without decoding or writing "
            "them. GFLOP count convolutions, matrix products and attention, with a multiply-add as two. Memory is "
            "the most that torch allocated on a GPU, or on a CPU the most that the process grew by."
        )
    if "training_time" in table.style.costs:
        yield (
            "Training time is the wall time of all of a run's training stages, as a mean over seeds. Other jobs may "
            "have shared the machine." + (" Any fine-tuning is that for the first data set." if table.dataset else "")
        )


def on_sources(table: ResultTable) -> Iterator[str]:
    if table.shows_paper:
        yield "The paper's columns are the scores of Guo et al. 2019 on DAVIS 2017, not results of this study."
    if any(isinstance(row, QuotedRow) for group in table.groups for row in group):
        yield "Quoted rows give other work's published scores. They are not run or compared with any row here."
    if any(map(is_sam2, table.cells)):
        yield (
            "SAM 2.1 starts from its authors' weights, trained on their data and not on this study's. That data may "
            "include the train splits of DAVIS, YouTube-VOS and MOSE, so it may know videos held out from those."
        )
    remarks = {
        "Seeds that gave identical masks count as one run. Does the training use its seed? These are": _identical_seeds,
        "Not finished, and so left out of the scores:": _pending_runs,
        "Not scored, as the split has no ground truth. Submit this file of the study's results folder:": _submissions,
        "Imported scores were computed elsewhere, so they have no interval. Source:": _imports,
        "These stages ran with an earlier version of the code, and were kept with vos keep:": _kept_stages,
        "The study has no still images, so pretraining used": _pretraining_frames,
    }
    for lead, describe in remarks.items():
        if text := table.describe_rows(describe):
            yield f"{lead} {text}."


def on_settings(table: ResultTable) -> Iterator[str]:
    if _labels_are_free_text(table):
        yield from (_on_changes(table, row) for row in table.compared_rows)
    differences, partly = unlabelled_differences(table), partly_applying(table)
    if differences:
        yield f"The rows also differ in ways that their labels do not show: {sentences(differences.values())}"
    if partly:
        yield f"Some settings apply to only some of the rows: {listed(partly)}."
    are_all_known = not any("masks" in cell.settings for cell in table.cells)
    if len(table.cells) > 1 and are_all_known and not (differences or partly):
        yield "The rows differ only in the settings that their labels stand for."
    if any(cell.stages for cell in table.cells):
        yield f"Training steps by stage: {table.describe_rows(training_steps)}."


def on_environments(table: ResultTable) -> Iterator[str]:
    if mixed := mixed_environments(table):
        yield f"The runs did not all use the same software, hardware and precision: {sentences(mixed)}"


def on_the_paper(table: ResultTable, departures: str) -> Iterator[str]:
    if departures:
        yield f"Settings that differ from Guo et al. 2019 as we read it (its values in brackets): {departures}."
    if found := decisions(table.cells):
        yield f"Where Guo et al. leave it open, we decided: {'; '.join(found)}."


def _labels_are_free_text(table: ResultTable) -> bool:
    """One column for several settings, as in a ladder of changes: its labels cannot say which of them a row changes."""
    first, *others = table.columns.values()
    return len(first) > 1 and not others


def _on_changes(table: ResultTable, row: ResultRow) -> str:
    baseline = "the row above" if table.is_a_ladder else f'"{table.name_of(row.baseline)}"'
    if changes := "; ".join(changes_from_baseline(row)):
        return f'"{row.name}" differs from {baseline}: {changes}.'
    return f'"{row.name}" has the same settings as {baseline}.'


def _pending_runs(cell: CellResult) -> str:
    return ", ".join(
        "its one run" if len(cell.distinct_runs) == 1 and not cell.trainings else f"seed {run.seed}"
        for run in cell.runs_with("pending")
    )


def _identical_seeds(cell: CellResult) -> str:
    repeats = [str(run.seed) for run in cell.runs if run not in cell.distinct_runs]
    return f"repeats of an earlier seed: {listed(repeats)}" if cell.trainings and repeats else ""


def _submissions(cell: CellResult) -> str:
    return ", ".join(str(run.submission) for run in cell.runs_with("not scored"))


def _imports(cell: CellResult) -> str:
    return ", ".join(dict.fromkeys(str(run.imported["source"]) for run in cell.runs_with("imported") if run.imported))


def _kept_stages(cell: CellResult) -> str:
    return ", ".join(dict.fromkeys(name.partition("/")[0] for run in cell.runs for name in run.kept))


def _pretraining_frames(cell: CellResult) -> str:
    has_stills = any(split["dataset"] == "stills" for split in cell.trained_on)
    return "single frames of the training videos" if "pretrain" in cell.stages and not has_stills else ""
