"""Write a view's outputs. Each kind imports only what it needs: a study writes some fifty cells."""

from pathlib import Path
from typing import Any

from vos_core.files import write_json, write_text
from vos_core.reporting.provenance import describe_cell
from vos_core.reporting.runs import Cell, load_cells

View = dict[str, Any]


def publish(view: View, results: Path) -> None:
    """An output's suffix says which format it gets."""
    cells = load_cells(view, results)
    outputs = [results / output for output in view["outputs"]]
    if view["kind"] == "cell":
        return write_json(outputs[0], {"study": view["study"], **describe_cell(cells[view["name"]])})
    texts = {"table": _table, "summary": _summary}[view["kind"]](view, cells)
    for output in outputs:
        write_text(output, texts[output.suffix])


def _table(view: View, cells: dict[str, Cell]) -> dict[str, str]:
    from vos_core.reporting.render import render
    from vos_core.reporting.rows import load_tables
    from vos_core.reporting.sheet import make_sheet
    from vos_core.reporting.spreadsheets import table_csv

    (table,) = load_tables(view, cells)
    sheet = make_sheet(table, view["study"])
    return {".md": render("table.md", sheet=sheet), ".tex": render("table.tex", sheet=sheet), ".csv": table_csv(table)}


def _summary(view: View, cells: dict[str, Cell]) -> dict[str, str]:
    from vos_core.reporting.render import render
    from vos_core.reporting.rows import load_tables
    from vos_core.reporting.sheet import make_sheet
    from vos_core.reporting.spreadsheets import runs_csv

    tables = load_tables(view, cells)
    sheets = [make_sheet(table, view["study"]) for table in tables]
    return {".csv": runs_csv(tables), ".tex": render("tables.tex", sheets=sheets)}
