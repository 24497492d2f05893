"""A table as text, in no format yet: Markdown, LaTeX and HTML all show the same sheet."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from vos_core.reporting.captions import caption
from vos_core.reporting.departures import departures
from vos_core.reporting.rows import Quote, Row, Table
from vos_core.reporting.runs import MEASURES, Cell

OURS, PAPERS = "This study", "Paper (DAVIS 2017)"


@dataclass(frozen=True)
class Column:
    heading: str
    over: str = ""  # the heading above it and its neighbours
    numeric: bool = True

    @property
    def full_heading(self) -> str:
        """For Markdown, which has one line of headings."""
        return f"Paper's {self.heading}" if self.over == PAPERS else self.heading


@dataclass(frozen=True)
class Entry:
    text: str = ""
    span: int = 1
    bold: bool = False
    repeated: bool = False  # a label that the line above has too
    cell: str | None = None  # whose settings it leads to


@dataclass(frozen=True)
class Sheet:
    name: str
    stem: str
    title: str
    caption: str
    columns: list[Column]
    groups: list[list[list[Entry]]]
    notes: list[str]

    @property
    def spans(self) -> list[tuple[str, int]]:
        return [(over, len(list(columns))) for over, columns in groupby(self.columns, lambda column: column.over)]


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def make_sheet(table: Table, study: str) -> Sheet:
    has_paper = any(row.paper for group in table.groups for row in group)
    columns = [Column(heading, numeric=False) for heading in table.columns]
    columns += [Column(measure, over) for over in [OURS] + [PAPERS] * has_paper for measure in MEASURES]

    def line(row: Row | Quote, above: Row | Quote | None) -> list[Entry]:
        entries = [Entry(label) for label in row.labels]
        if above and isinstance(row, Row) and len(row.labels) > 1 and above.labels[0] == row.labels[0]:
            entries[0] = Entry(row.labels[0], repeated=True)
        entries += _figures(row.cell) if isinstance(row, Row) else [Entry("quoted", span=len(MEASURES))]
        return entries + [Entry(number(value)) for value in row.paper or [None] * len(MEASURES)] * has_paper

    groups = [[line(row, group[i - 1] if i else None) for i, row in enumerate(group)] for group in table.groups]
    title = f"PARTIAL, with runs still pending: {table.title}" if table.is_partial else table.title
    notes = [*table.notes, *_notes(table)]
    return Sheet(table.name, table.stem, title.rstrip("."), caption(table, study), columns, groups, notes)


def _figures(cell: Cell) -> list[Entry]:
    if not cell.shown:
        return [Entry(cell.status, span=len(MEASURES), cell=cell.name)]
    texts = [
        number(cell.mean(measure)) + ("" if (spread := cell.spread(measure)) is None else f" ± {spread:.1f}")
        for measure in MEASURES
    ]
    marks = ["imported"] * (cell.status == "imported")
    marks += [f"{len(cell.shown)} of {len(cell.runs)} seeds"] * (len(cell.shown) < len(cell.runs))
    texts[0] += f" ({', '.join(marks)})" if marks else ""
    return [Entry(text, cell=cell.name) for text in texts]


def _notes(table: Table) -> Iterator[str]:
    if any(cell.spread("G") is not None for cell in table.cells):
        yield "Figures are the mean ± the standard deviation over seeds."
    if any(row.paper for row in table.rows):
        yield "The paper's columns are Guo et al. 2019's figures on DAVIS 2017, not results of this study."
    if any(isinstance(row, Quote) for group in table.groups for row in group):
        yield "Quoted rows are other work's published figures. They were not run here, and are compared with no run."
    remarks = {
        "Pending, and in no figure:": lambda cell: _seeds_of(cell, "pending"),
        "Not scored, as the split has no ground truth. To submit, in the study's results:": lambda cell: ", ".join(
            str(run.submission) for run in cell.having("not scored")
        ),
        "Imported, not scored here, and so without an interval:": lambda cell: ", ".join(
            dict.fromkeys(str(run.imported["source"]) for run in cell.having("imported") if run.imported)
        ),
        "Kept with `vos keep`, and so computed by other code than today's:": lambda cell: ", ".join(
            dict.fromkeys(name.partition("/")[0] for run in cell.runs for name in run.kept)
        ),
        "The study has no stills, so pretraining used": lambda cell: (
            "single training frames" if _pretrained_on_frames(cell) else ""
        ),
    }
    for lead, describe in remarks.items():
        if text := table.by_cell(describe):
            yield f"{lead} {text}."
    if text := departures(table):
        yield f"Settings that depart from the paper as we read it (its values in brackets): {text}."


def _seeds_of(cell: Cell, status: str) -> str:
    return ", ".join("the run" if run.seed is None else f"seed {run.seed}" for run in cell.having(status))


def _pretrained_on_frames(cell: Cell) -> bool:
    has_stills = any(split["dataset"] == "stills" for split in cell.trained_on)
    return "pretrain" in cell.settings.get("stages", []) and not has_stills
