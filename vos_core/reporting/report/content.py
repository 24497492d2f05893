"""Cells, tables and claims as the page's script reads them. It draws and sorts, and does no statistics."""

import base64
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from vos_core.reporting.render import render
from vos_core.reporting.report.datasets import Dataset, packed
from vos_core.reporting.report.figures import PaperFigure
from vos_core.reporting.report.losses import trainings_of
from vos_core.reporting.runs import CellResult, RunResult
from vos_core.reporting.tables.captions import trained_on
from vos_core.reporting.tables.claims import FormattedClaims
from vos_core.reporting.tables.formatted import FormattedTable
from vos_core.reporting.tables.phrases import number, show
from vos_core.reporting.tables.rows import ResultTable
from vos_core.reporting.tables.statistics_notes import what_would_settle
from vos_core.statistics.effects import Effect


def describe_cell(cell: CellResult, dataset: Dataset) -> dict[str, Any]:
    """Lists of values follow the order of the data set's measures, objects or bins."""
    measures = dataset.cells[0].measure_names
    described = {
        "name": cell.name,
        "status": cell.status,
        "means": [cell.mean(measure) for measure in measures],
        "texts": [_with_spread(cell, measure) for measure in measures],
        "counted": len(cell.counted_runs),
        "trainedOn": trained_on(cell),
        "settings": [[setting, show(value)] for setting, value in cell.settings.items()],
        "runs": [_describe_run(run, measures, dataset) for run in cell.distinct_runs],
        "trainings": [asdict(training) for training in trainings_of(cell)],
    }
    if cell.status != "scored":
        return described
    per_frame = dataset.scores.measures
    return described | {
        "objects": {measure: _by_object(cell, measure, dataset) for measure in measures},
        "bins": {name: _rounded(each.score(cell, name) for each in dataset.bins) for name in per_frame},
        "contributions": {name: _rounded(each.contribution(cell, name) for each in dataset.bins) for name in per_frame},
    }


def describe_jobs(cells: Iterable[CellResult]) -> dict[str, Any]:
    """Once each, since cells share most of them."""
    described: dict[str, dict[str, Any]] = {}
    for run in (run for cell in cells for run in cell.runs):
        for name in run.jobs:
            record = run.reader.record(name)
            described[name] = {field: record[field] for field in ("seconds", "device", "commit") if field in record}
            if name in run.kept:
                described[name]["code"] = "kept from other code"
            else:
                described[name]["code"] = "current" if "code" in record else ""
    return described


def describe_table(table: ResultTable, formatted: FormattedTable, figures: list[PaperFigure]) -> dict[str, Any]:
    rows = [(part, row) for part in table.parts for row in part.rows]
    return _as_shown(formatted) | {
        "latex": render("table.tex", table=formatted),
        "rows": [{"name": row.name, "cell": row.cell.name} for _, row in rows],
        "comparisons": [
            {"name": row.name, "cell": row.cell.name, "baseline": row.baseline.name}
            | {"baselineName": part.name_of(row.baseline), "measure": part.measures[0]}
            | _describe_effect(effect)
            for part in table.parts
            for row, effect in part.effects.items()
        ],
        "figures": [asdict(figure) | {"pdf": base64.b64encode(figure.pdf).decode()} for figure in figures],
    }


def describe_claims(claims: FormattedClaims) -> dict[str, Any]:
    each = [
        {"name": claim.name, "text": claim.text, "verdict": claim.verdict, "tally": claim.tally}
        | {"toSettle": claim.to_settle, "contrasts": _as_shown(claim.contrasts)}
        for claim in claims.each
    ]
    return {"caption": claims.summary.caption, "notes": claims.summary.notes, "each": each}


def _as_shown(table: FormattedTable) -> dict[str, Any]:
    return {
        "name": table.name,
        "title": table.title,
        "caption": table.caption,
        "shortCaption": table.short_caption,
        "notes": [*table.notes, *table.provenance],
        "headingGroups": table.heading_groups,
        "headings": [{"text": heading.text, "numeric": heading.numeric} for heading in table.headings],
        "groups": [
            [[{"text": e.text, "span": e.span, "bold": e.bold, "link": e.link} for e in row] for row in group]
            for group in table.groups
        ],
    }


def _describe_effect(effect: Effect) -> dict[str, Any]:
    return {
        "value": effect.value,
        "interval": effect.interval,
        "basis": effect.basis,
        "isSignificant": effect.is_significant,
        "settle": what_would_settle(effect),
    }


def _describe_run(run: RunResult, measures: list[str], dataset: Dataset) -> dict[str, Any]:
    described = {
        "seed": run.seed,
        "status": run.status,
        "texts": [number(run.measures.get(measure)) for measure in measures],
        "score": run.score,
        "jobs": run.jobs,
    }
    if run.status == "scored":
        described["j"] = packed(np.rint(dataset.scores.values(run, "J")), "u1")
    return described


def _with_spread(cell: CellResult, measure: str) -> list[str]:
    deviation = cell.standard_deviation(measure)
    return [number(cell.mean(measure)), "" if deviation is None else f"± {number(deviation)}"]


def _by_object(cell: CellResult, measure: str, dataset: Dataset) -> list[float | None]:
    runs = cell.runs_with("scored")
    values = [[run.objects[each.name].get(measure, np.nan) for each in dataset.scores.objects] for run in runs]
    return _rounded(np.mean(values, axis=0))


def _rounded(values: Iterable[float]) -> list[float | None]:
    """To far more digits than are shown, so that rounding twice does not change the last of those."""
    return [None if np.isnan(value) else round(float(value), 5) for value in values]
