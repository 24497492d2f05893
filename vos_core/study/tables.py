"""The matrix's tables, resolved: a row for each cell of a grid, and a cell for each row on each data set."""

import itertools
from collections.abc import Callable, Collection, Mapping
from typing import Any

from vos_core.errors import InputError, collect
from vos_core.study.labels import place_labels
from vos_core.study.loading import suggest
from vos_core.study.matrix import Row, Table
from vos_core.study.style import Style, TableStyle

BY_DATASET = "Give them by data set, as in masks: {davis: FOLDER, mose: FOLDER}."
GENERATED_VIDEOS = "generated videos"  # what a publication calls the data set `davis` when it is generated

Described = Mapping[str, Any]  # as a publication holds it
Sweep = dict[str, dict[str, str]]  # a grid's cells, each with its value of every swept setting as a label


class ResolvedTable(Table):
    evaluations: dict[str, dict[str, str]] = {}
    """By data set: each cell that the rows name, and the cell that evaluates it there. Outside masks may have none."""
    common_headings: dict[str, str] = {}
    """The study's. Unlike a table's own, they need not all apply."""

    def evaluated(self, cell: str) -> list[str]:
        return [cells[cell] for cells in self.evaluations.values() if cell in cells] if self.evaluations else [cell]


def resolve_table(
    name: str, table: Table, cells: Collection[str], sweeps: Mapping[str, Sweep], style: Style | None = None
) -> ResolvedTable:
    """`style` is the study's."""

    def expand(row: Row) -> list[Row]:
        if not row.cell or row.cell not in sweeps:
            return [row.model_copy(update={"labels": place_labels(table.columns, row, {})})]
        return [
            row.model_copy(update={"cell": cell, "labels": place_labels(table.columns, row, swept)})
            for cell, swept in sweeps[row.cell].items()
        ]

    style = style or Style()
    common = {setting: getattr(style, setting) for setting in style.model_fields_set - table.model_fields_set}
    common |= {"headings": table.headings, "common_headings": style.headings}
    try:
        groups = [list(itertools.chain(*rows)) for rows in collect(lambda rows: collect(expand, rows), table.groups)]
        resolved = ResolvedTable.model_validate(dict(table) | common | {"groups": groups})
        if faults := [f"there is no cell '{c}'.{suggest(c, cells)}" for c in resolved.cells if c not in cells]:
            raise InputError(*faults)
    except InputError as error:
        raise InputError(*(f"table {name}: {fault}" for fault in error.faults)) from None
    return resolved


def on_datasets(
    name: str, table: ResolvedTable, evaluate: Callable[[str, str], str | None], test_dev: bool
) -> ResolvedTable:
    """`evaluate` names the cell that evaluates a cell on a data set."""
    datasets = [dataset for dataset in table.datasets if test_dev or not dataset.endswith("/test-dev")]
    evaluations = {
        dataset: {cell: found for cell in table.named_cells if (found := evaluate(cell, dataset))}
        for dataset in datasets or table.datasets
    }
    table = table.model_copy(update={"evaluations": evaluations})
    if unscored := [cell for cell in table.named_cells if not table.evaluated(cell)]:
        raise InputError(f"table {name}: the cell {unscored[0]} has no masks for any of its data sets. {BY_DATASET}")
    if empty := [dataset for dataset, cells in evaluations.items() if not cells]:
        raise InputError(f"table {name}: none of its cells has masks for {empty[0]}. {BY_DATASET}")
    return table


def without_cells(table: ResolvedTable, left_out: set[str]) -> ResolvedTable | None:
    def is_kept(row: Row) -> bool:
        return not any(left_out & set(table.evaluated(cell)) for cell in (row.cell, row.versus) if cell)

    groups = [kept for rows in table.groups if (kept := list(filter(is_kept, rows)))]
    rest = table.model_copy(update={"groups": groups})
    return rest if rest.cells else None


def style_of(table: Described) -> TableStyle:
    return TableStyle.model_validate({key: table[key] for key in TableStyle.model_fields if key in table})


def evaluations_of(table: Described) -> dict[str, dict[str, str]]:
    """A table without `datasets` has one, with no name, on which each cell stands for itself."""
    named = [row[role] for rows in table["groups"] for row in rows for role in ("cell", "versus") if row[role]]
    evaluations = table.get("evaluations") or {"": {cell: cell for cell in named}}
    order = [*table.get("datasets", ()), ""]  # a stored mapping's order does not count in its digest
    return {dataset: evaluations[dataset] for dataset in order if dataset in evaluations}


def shown_measures(
    table: Described, cells: Mapping[str, Described], measures_of: Callable[[str], list[str]]
) -> dict[str, list[str]]:
    """By data set, of those that `measures_of` its cells offers. A style that names what the table lacks is refused."""
    name, style, columns = table["name"], style_of(table), dict(table["columns"])
    evaluations = evaluations_of(table)
    offered = {
        dataset: list(dict.fromkeys(measure for cell in some.values() for measure in measures_of(cell)))
        for dataset, some in evaluations.items()
    }
    known = list(dict.fromkeys(itertools.chain(*offered.values())))
    shown, faults = {}, []
    for dataset, measures in offered.items():
        data = cells[next(iter(evaluations[dataset].values()))]["evaluated_on"]
        data_name = dataset or ("davis" if data["dataset"] == GENERATED_VIDEOS else data["dataset"])
        default = measures[:1] if len(offered) > 1 else measures
        if isinstance(style.measures, dict):
            wanted = style.measures.get(data_name) or style.measures.get(data_name.partition("/")[0]) or default
            unknown = [measure for measure in wanted if measure not in measures]
        else:
            wanted = style.measures or default
            unknown = [measure for measure in wanted if measure not in known]
        shown[dataset] = [measure for measure in dict.fromkeys(wanted) if measure in measures]
        if unknown or not shown[dataset]:
            faults.append(f"{data_name} has no measure '{(unknown or wanted)[0]}'. It has {', '.join(measures)}.")
    for setting, given, allowed in (
        ("headings", style.headings, [*columns, *known, *table.get("datasets", ()), *style.costs, "difference"]),
        ("hide", style.hide, [*columns, "paper"]),
    ):
        listed = ", ".join(allowed)
        faults += [f"{setting} names '{key}', which is none of {listed}." for key in given if key not in allowed]
    for quoted in (row["quoted"] for rows in table["groups"] for row in rows if isinstance(row["quoted"], dict)):
        named = [key for dataset, value in quoted.items() for key in (value if isinstance(value, dict) else [dataset])]
        faults += [f"a row quotes '{key}', which is none of {', '.join(known)}." for key in named if key not in known]
    if set(columns) <= set(style.hide):
        faults.append("hide names every label column. Keep one.")
    if faults:
        raise InputError(*(f"table {name}: {fault}" if name else fault for fault in faults))
    return shown
