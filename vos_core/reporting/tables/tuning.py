"""What tables say of tuning: a table of trials names its winner, and a row that cites one says how it was chosen."""

from collections.abc import Iterator, Sequence

from vos_core.plurals import counted
from vos_core.reporting.runs import CellResult, Citation
from vos_core.reporting.tables.captions import evaluated_on
from vos_core.reporting.tables.phrases import listed, show
from vos_core.reporting.tables.rows import ResultTable


def winners(trials: Sequence[CellResult], measure: str | None) -> list[CellResult]:
    """Those with the highest mean. There is none until every run is scored."""
    measure = measure or trials[0].measure_names[0]
    means = {trial: mean for trial in trials if (mean := trial.mean(measure)) is not None}
    if len(means) < len(trials) or any(trial.runs_with("pending") for trial in trials):
        return []
    return [trial for trial, mean in means.items() if mean == max(means.values())]


def in_short(table: ResultTable) -> Iterator[str]:
    """For captions."""
    for part in table.parts:
        if len(part.cells) > 1 and all(cell.evaluated_on.get("for_tuning") for cell in part.cells):
            yield _on_the_winner(part)
    if text := table.describe_rows(_summary):
        yield f"Tuned on held-out train videos: {text}."


def in_full(table: ResultTable) -> Iterator[str]:
    """For the notes."""
    if text := table.describe_rows(lambda cell: ". Also, ".join(_account(cell, each) for each in cell.citations)):
        yield f"Tuning: {text}."


def _on_the_winner(part: ResultTable) -> str:
    lead = f"Winner of {_count(part.cells)} trials by mean {part.measures[0]}"
    names = [f'"{part.name_of(cell)}"' for cell in winners(part.cells, part.measures[0])]
    if not names:
        return f"{lead}: none yet."
    return f"{lead}: {listed(names)}, tied." if len(names) > 1 else f"{lead}: {names[0]}."


def _count(trials: Sequence[CellResult]) -> int:
    """Rows whose jobs are the same are one trial."""
    return len({trial.runs[0].score for trial in trials})


def _standing(citation: Citation) -> str:
    best, trials = winners(citation.trials, citation.measure), _count(citation.trials)
    if not best:
        return f"one of {trials} trials that have not all finished"
    return f"the best of {trials} trials" if citation.pinned in best else f"NOT the best of {trials} trials"


def _summary(cell: CellResult) -> str:
    return ", then ".join(map(_standing, cell.citations))


def _account(cell: CellResult, citation: Citation) -> str:
    def values(of: CellResult) -> str:
        return listed(f"{path} {show(of.settings[path])}" for path in citation.settings if path in of.settings)

    trial = citation.pinned
    measure = citation.measure or trial.measure_names[0]
    text = (
        f"{values(cell)} is {_standing(citation)} in the table {citation.table}, by mean {measure} over "
        f"{counted(len(trial.distinct_runs), 'seed')} on {evaluated_on(trial)}"
    )
    if (best := winners(citation.trials, citation.measure)) and trial not in best:
        text += f", where {values(best[0])} won"
    if citation.other_settings:
        text += f", and the trials differ from the row in {listed(citation.other_settings)}"
    return text
