"""A table's rows joined to their cells' results, and how a caption or a note names some of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from vos_core.reporting.comparisons import Outcome, compare, corrected_together
from vos_core.reporting.escaping import users_latex
from vos_core.reporting.runs import MEASURES, CellResult
from vos_core.reporting.tables.phrases import listed
from vos_core.statistics.effects import Effect
from vos_core.study.style import TableStyle
from vos_core.study.tables import evaluations_of, shown_measures, style_of

BLANK = "(blank)"
LONG_LIST = 60  # characters: the longest list of rows in a remark gives way to "all other rows" beyond this
SHORTEST_RANGE = 4  # rows: so many in succession go by the first and the last


@dataclass(frozen=True, eq=False)
class ResultRow:
    labels: list[str]
    cell: CellResult
    paper: list[float | None] | None  # the paper's G, J and F
    baseline: CellResult  # a baseline's is its own cell
    cost: str | None = None  # the job that measures its model
    key: str = ""  # its name in macros: the cell that the matrix names, whatever the data set

    @property
    def name(self) -> str:
        return " / ".join(label.strip() or BLANK for label in self.labels)


@dataclass(frozen=True)
class QuotedRow:
    """Another work's published scores."""

    labels: list[str]
    paper: list[float | None] | None  # where Guo et al. quote them too, and they stand in their columns
    scores: dict[str, float | None] = field(default_factory=dict)
    key: str = ""


@dataclass(frozen=True)
class AbsentRow:
    """Outside masks, on a data set for which there are none."""

    labels: list[str]
    paper: list[float | None] | None
    key: str


AnyRow = ResultRow | QuotedRow | AbsentRow


@dataclass(frozen=True, eq=False)
class ResultTable:
    """On one data set. A table with several is its first, and holds the others."""

    name: str
    stem: str  # of its files' names
    title: str
    columns: dict[str, list[str]]  # each label column's heading, and the settings that its labels stand for
    groups: Sequence[Sequence[AnyRow]]
    notes: list[str]
    row_noun: str = "row"  # what its remarks call a row
    style: TableStyle = field(default_factory=TableStyle)
    dataset: str = ""  # as the table's `datasets` names it
    chosen_measures: list[str] | None = None
    other_parts: Sequence[ResultTable] = ()
    family: Sequence[ResultTable] = ()  # every data set of its table, its own too: Holm's correction runs over them

    @property
    def measures(self) -> list[str]:
        """Those shown. The first is compared."""
        return self.chosen_measures or self.cells[0].measure_names

    @cached_property
    def all_rows(self) -> list[AnyRow]:
        return [row for group in self.groups for row in group]

    @cached_property
    def rows(self) -> list[ResultRow]:
        """Those that this study runs."""
        return [row for row in self.all_rows if isinstance(row, ResultRow)]

    @cached_property
    def cells(self) -> list[CellResult]:
        return list(dict.fromkeys(cell for row in self.rows for cell in (row.cell, row.baseline)))

    @property
    def parts(self) -> list[ResultTable]:
        """A table for each of its data sets."""
        return [self, *self.other_parts]

    @property
    def compared_rows(self) -> list[ResultRow]:
        return [row for row in self.rows if row.cell is not row.baseline]

    @cached_property
    def outcomes(self) -> dict[ResultRow, Outcome]:
        """Each row against its baseline."""
        found = {row: outcome for part in self.family or [self] for row, outcome in part._own_outcomes.items()}
        corrected = dict(zip(found, corrected_together(list(found.values())), strict=True))
        return {row: corrected[row] for row in self.compared_rows}

    @cached_property
    def _own_outcomes(self) -> dict[ResultRow, Outcome]:
        rows = self.compared_rows
        comparisons = [[(1, row.cell), (-1, row.baseline)] for row in rows]
        return dict(zip(rows, compare(comparisons, self.measures[0]), strict=True)) if rows else {}

    @property
    def effects(self) -> dict[ResultRow, Effect]:
        """Of the rows that can be compared with their baselines."""
        return {row: outcome for row, outcome in self.outcomes.items() if isinstance(outcome, Effect)}

    @property
    def is_partial(self) -> bool:
        return any(cell.runs_with("pending") for part in self.parts for cell in part.cells)

    @property
    def mirrors_the_paper(self) -> bool:
        return any(row.paper for row in self.all_rows)

    @property
    def shows_paper(self) -> bool:
        return self.mirrors_the_paper and "paper" not in self.style.hide

    @property
    def is_a_ladder(self) -> bool:
        """Whether every comparison is with the row above, as printed: a quoted row between them breaks that."""
        return self.compared_rows == [
            row
            for above, row in pairwise(self.all_rows)
            if isinstance(above, ResultRow) and isinstance(row, ResultRow) and row.baseline is above.cell
        ]

    def text(self, users: str) -> str:
        return users_latex(users) if self.style.latex else users

    def heading(self, name: str, default: str | None = None) -> str:
        if name in self.style.headings:
            return self.text(self.style.headings[name])
        return default or self.text(name)

    def for_each_dataset(self, describe: Callable[[ResultTable], Iterable[str]]) -> list[str]:
        """Each text stands once, and names its data sets unless it holds for all."""
        names: dict[str, list[str]] = {}
        for part in self.parts:
            for text in describe(part):
                names.setdefault(text, []).append(
                    "{dataset} {split}".format(**part.cells[0].evaluated_on) if part.dataset else ""
                )
        return [text if len(some) >= len(self.parts) else f"On {listed(some)}: {text}" for text, some in names.items()]

    def name_of(self, cell: CellResult) -> str:
        """A baseline need not have a row."""
        return next((row.name for row in self.rows if row.cell is cell), f"cell {cell.name}")

    def describe_rows(self, describe: Callable[[CellResult], str | None]) -> str:
        """What `describe` says of each cell: once if it is the same of all, else as `text [its rows]; text [...]`."""
        cells_by_text: dict[str, list[CellResult]] = {}
        for cell in self.cells:
            if text := describe(cell):
                cells_by_text.setdefault(text, []).append(cell)
        covers_all = sum(map(len, cells_by_text.values())) == len(self.cells)
        if covers_all and len(cells_by_text) == 1:
            return next(iter(cells_by_text))
        rows_by_text = {text: self.name_rows(cells) for text, cells in cells_by_text.items()}
        if covers_all and rows_by_text:
            longest = max(rows_by_text, key=lambda text: len(rows_by_text[text]))
            if len(rows_by_text[longest]) > LONG_LIST and len(cells_by_text[longest]) > 1:
                del rows_by_text[longest]  # so that it comes last
                rows_by_text[longest] = f"all other {self.row_noun}s"
        return "; ".join(f"{text} [{rows}]" for text, rows in rows_by_text.items())

    def name_rows(self, cells: Sequence[CellResult]) -> str:
        """The shortest way to say which rows show these cells."""
        noun = self.row_noun if len(cells) == 1 else f"{self.row_noun}s"
        one_by_one = f"{noun} {listed(_quoted(self.name_of(cell)) for cell in cells)}"
        return min([one_by_one, *self._as_a_range(cells), *self._by_one_column(cells)], key=len)

    def _as_a_range(self, cells: Sequence[CellResult]) -> list[str]:
        rows = [row for row in self.rows if row.cell in cells]
        if self.row_noun != "row" or len(cells) < SHORTEST_RANGE or {row.cell for row in rows} != set(cells):
            return []
        start = self.rows.index(rows[0])
        in_succession = self.rows[start : start + len(rows)] == rows
        return [f"rows {_quoted(rows[0].name)} to {_quoted(rows[-1].name)}"] if in_succession else []

    def _by_one_column(self, cells: Sequence[CellResult]) -> list[str]:
        ways = []
        for index, heading in enumerate(self.columns):
            labels = dict.fromkeys(row.labels[index] for row in self.rows if row.cell in cells)
            if {row.cell for row in self.rows if row.labels[index] in labels} == set(cells):
                ways.append(f"rows with {heading} {listed(map(_quoted, labels), 'or')}")
        return ways


def _quoted(label: str) -> str:
    return f'"{label.strip() or BLANK}"'


def load_tables(publication: dict[str, Any], cells: dict[str, CellResult]) -> list[ResultTable]:
    return [_load_table(table, publication["cells"], cells) for table in publication["tables"]]


def _load_table(table: dict[str, Any], described: dict[str, Any], cells: dict[str, CellResult]) -> ResultTable:
    style = style_of(table)
    is_mirror = any(row["paper"] for rows in table["groups"] for row in rows)

    def offered(name: str) -> list[str]:
        """Scores list only the measures that some object has. One that was asked for shows as a dash."""
        planned, cell = described[name].get("measures") or [], cells[name]
        if not cell.runs_with("scored"):
            return planned or cell.measure_names
        return cell.measure_names + planned if style.measures else cell.measure_names

    def load_row(row: dict[str, Any], first: str, dataset: str, on_dataset: dict[str, str]) -> AnyRow:
        labels = [users_latex(label) if style.latex else label for label in row["labels"]]
        if isinstance(quoted := row["quoted"], list) and is_mirror and "paper" not in style.hide:
            return QuotedRow(labels, paper=quoted)
        if quoted is not None:
            scores = dict(zip(MEASURES, quoted, strict=True)) if isinstance(quoted, list) else quoted
            is_by_dataset = any(isinstance(value, dict) for value in scores.values())
            return QuotedRow(labels, None, scores.get(dataset, {}) if is_by_dataset else scores)
        if (name := on_dataset.get(row["cell"])) is None:
            return AbsentRow(labels, row["paper"], row["cell"])
        baseline = on_dataset.get(row["versus"] or first, name)
        return ResultRow(labels, cells[name], row["paper"], cells[baseline], described[name].get("cost"), row["cell"])

    parts = []
    for dataset, measures in shown_measures(table, described, offered).items():
        on_dataset = evaluations_of(table)[dataset]
        groups = [
            [load_row(row, next((r["cell"] for r in rows if r["cell"]), ""), dataset, on_dataset) for row in rows]
            for rows in table["groups"]
        ]
        shared = table["name"], table["stem"], table["title"], dict(table["columns"]), groups, table["notes"]
        headings = table.get("common_headings", {}) | style.headings
        own_style = style.model_copy(update={"headings": headings})
        parts.append(ResultTable(*shared, style=own_style, dataset=dataset, chosen_measures=measures))
    first, *others = (replace(part, family=parts) for part in parts)
    return replace(first, other_parts=others)
