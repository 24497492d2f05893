"""Write a view's outputs. Each kind imports only what it needs: a study writes some fifty cells."""

from pathlib import Path
from typing import Any

from vos_core.files import write_json, write_text
from vos_core.reporting.provenance import describe_cell
from vos_core.reporting.runs import Cell, load_cells


def publish(view: dict[str, Any], results: Path) -> None:
    """An output's suffix says which format it gets."""
    cells = load_cells(view, results)
    outputs = [results / output for output in view["outputs"]]
    if view["kind"] == "cell":
        write_json(outputs[0], {"study": view["study"], **describe_cell(cells[view["name"]])})
    elif view["kind"] == "report":
        from vos_core.reporting.report import write_report

        write_report(view, cells, results, outputs)
    else:
        texts = _texts(view, cells)
        for output in outputs:
            write_text(output, texts[output.suffix])


def _texts(view: dict[str, Any], cells: dict[str, Cell]) -> dict[str, str]:
    from vos_core.reporting.claims import check_claims
    from vos_core.reporting.render import render
    from vos_core.reporting.rows import load_tables
    from vos_core.reporting.sheet import make_sheet
    from vos_core.reporting.spreadsheets import runs_csv, table_csv

    if view["kind"] == "claims":
        return {".md": render("claims.md", check=check_claims(view, cells))}
    tables = load_tables(view, cells)
    sheets = [make_sheet(table, view["study"], view["layout"]) for table in tables]
    if view["kind"] == "summary":
        return {".csv": runs_csv(tables), ".tex": render("tables.tex", sheets=sheets)}
    return {".csv": table_csv(tables[0])} | {x: render(f"table{x}", sheet=sheets[0]) for x in (".md", ".tex")}
