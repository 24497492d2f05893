"""`vos compare`: folders of masks in; a table with intervals, its PDF, a report and a bundle out."""

import os
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from vos_core.component import Choice
from vos_core.data.cores import usable_cores
from vos_core.data.reading import Reading
from vos_core.data.source import Void
from vos_core.data.trees import recognise
from vos_core.errors import InputError
from vos_core.planning.publications import publications_of
from vos_core.reporting.bundles.mask_study import STEM, ScoredMasks, Truth, Variant, describe_table, find_variants
from vos_core.reporting.bundles.merging import Paths, as_paths
from vos_core.reporting.bundles.output_folder import OutputFolder
from vos_core.reporting.bundles.pdf import compile_pdf
from vos_core.reporting.bundles.storage import SUFFIX, write_bundle
from vos_core.reporting.publish import publish
from vos_core.reporting.tables.rows import ResultRow, ResultTable, load_tables
from vos_core.scoring.archive import unpacked
from vos_core.scoring.choice import checked_protocol
from vos_core.scoring.truth import open_truth, refuse_the_truth
from vos_core.study.loading import validate
from vos_core.study.matrix import TABLE_FILES
from vos_core.study.sources import Sources

if TYPE_CHECKING:
    import pandas as pd

PDF, REPORT, BUNDLE = f"{STEM}.pdf", "report.html", f"scores{SUFFIX}"
SAYS_NOTHING = re.compile(r"annotations.*|masks?|gt|truth|\d+p|full-resolution|val|valid|test|train", re.IGNORECASE)


@dataclass(frozen=True)
class MaskComparison:
    variants: list[Variant]
    rows: list[dict[str, Any]]  # as `vos compare --json` prints them
    protocol: str
    read: list[str]  # what was read as objects, in the first videos


def compare(
    masks: Mapping[str, Paths],
    gt: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Score each name's folders, zips or patterns as its seeds, and compare each name with the first.

    The rows are those of `vos compare --json`, indexed by name, with `interval` as `low` and `high`. Files are written
    only if `out` is given. The options are the command's: `split`, `protocol`, `unseen`, `void`, `threshold`,
    `background`, `value_255`, `palette` and `workers`; and `table`, a dict of a table's settings, such as `caption`.
    """
    import pandas as pd

    def flat(row: dict[str, Any]) -> dict[str, Any]:
        low, high = row.pop("interval") or (None, None)
        return row | {"low": low, "high": high}

    folder = None if out is None else OutputFolder(Path(out).expanduser())
    rows = compare_masks(masks, Path(gt).expanduser(), folder, **options).rows
    numbers = dict.fromkeys(("sd", "difference", "low", "high", "p_value"), float)
    return pd.DataFrame(map(flat, rows)).set_index("name").astype(numbers)


def compare_masks(
    masks: Mapping[str, Paths],
    gt: Path,
    out: OutputFolder | None,
    *,
    split: str | None = None,
    protocol: Choice | None = None,
    unseen: Path | None = None,
    void: str = "background",
    workers: int | None = None,
    table: Mapping[str, Any] | None = None,
    **reading: Any,
) -> MaskComparison:
    if out:
        out.withdraw()
        out.require_free([*(STEM + ending for ending in TABLE_FILES), PDF, REPORT, BUNDLE])
    variants = find_variants({name: as_paths(given) for name, given in masks.items()})
    described = describe_table(variants, table or {})
    reading = validate(Reading, reading).model_dump()
    protocol = protocol and checked_protocol(protocol, "protocol", Sources(Path.cwd()))[0]
    if void not in get_args(Void):
        raise InputError(f"void is {' or '.join(get_args(Void))}, not {void}.")
    for folder in (folder for variant in variants for folder in variant.folders.values()):
        refuse_the_truth(gt, folder)
    with unpacked(gt) as root:
        videos, split = open_truth(root, split, protocol, unseen and Path(unseen), void=void, **reading)
        layout = recognise(root)
        truth = Truth(videos, _name_of(gt), split if layout else "", layout)
        scored = ScoredMasks(variants, truth, described, workers or usable_cores())
        (result,) = load_tables(scored.bundle.study, scored.bundle.cells)
        if out:
            with out.writing() as scratch:
                _write(scored, scratch)
    rows = [_row(row, result) for row in result.rows]
    return MaskComparison(variants, rows, result.cells[0].runs[0].scores["protocol"], scored.read)


def _name_of(gt: Path) -> str:
    """DAVIS, of DAVIS/Annotations/480p. Not by its layout, which anyone's videos may have."""
    names = [part.removesuffix(".zip") for part in reversed(gt.resolve().parts)]
    return next((name for name in names[:3] if not SAYS_NOTHING.fullmatch(name)), names[0])


def _write(scored: ScoredMasks, folder: Path) -> None:
    """What a study writes of its table and as its report, but with no folder for its one table."""
    publications = {each.kind: each.description for each in publications_of(scored.bundle.study)}
    publish(publications["table"] | {"outputs": [STEM + ending for ending in TABLE_FILES]}, folder, scored)
    document = ".latex/document.tex"  # hidden, so that it is no output
    publish(publications["summary"] | {"outputs": ["runs.csv", document]}, folder, scored)
    with ThreadPoolExecutor() as pool:
        tasks = [
            pool.submit(compile_pdf, folder / document, folder / PDF),
            pool.submit(write_bundle, scored.bundle, folder / BUNDLE),
        ]
        publish(publications["report"], folder, scored)
        for task in tasks:
            task.result()


def _row(row: ResultRow, table: ResultTable) -> dict[str, Any]:
    cell, effect = row.cell, table.effects.get(row)
    compared = table.measures[0]
    return {
        "name": row.labels[0],
        **{measure: cell.mean(measure) for measure in cell.measure_names},
        "seeds": len(cell.counted_runs),
        "measure": compared,
        "sd": cell.standard_deviation(compared),
        "difference": _difference(row, compared),
        "interval": list(effect.interval) if effect else None,
        "p_value": effect.p_value if effect else None,
        "significant": effect.is_significant if effect else None,
        "basis": effect.basis if effect else table.outcomes.get(row),
    }


def _difference(row: ResultRow, measure: str) -> float | None:
    """There is one even where there is no interval, as on a single video."""
    mean, baseline = row.cell.mean(measure), row.baseline.mean(measure)
    return None if row.cell is row.baseline or mean is None or baseline is None else mean - baseline
