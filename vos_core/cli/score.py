"""`vos score`: anyone's masks under any protocol."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from vos_core.cli.imports import heavy_imports
from vos_core.cli.options import Workers
from vos_core.cli.reading import (
    Background,
    Palette,
    ProtocolOption,
    SplitOption,
    Threshold,
    UnseenOption,
    Value255,
    VoidOption,
    protocol_of,
    reading_of,
)


def score(
    gt: Annotated[Path, typer.Option(help="The truth: a data set's root, or masks in any form that --pred takes.")],
    pred: Annotated[
        Path, typer.Option(help="A folder or zip of <video>/[<object>/]<frame>.png, or one video's masks.")
    ],
    split: SplitOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every score, unrounded, as JSON.")] = False,
    csv: Annotated[Path | None, typer.Option(help="Write the overall and the per-object CSV file here.")] = None,
    protocol: ProtocolOption = None,
    unseen: UnseenOption = None,
    void: VoidOption = "background",
    threshold: Threshold = None,
    background: Background = None,
    value_255: Value255 = None,
    palette: Palette = None,
    workers: Workers = None,
) -> None:
    """Score predicted masks: J, F and their mean G, or the measures of a benchmark's own protocol."""
    with heavy_imports():
        from vos_core.data.cores import usable_cores
        from vos_core.scoring.archive import unpacked
        from vos_core.scoring.evaluate import score_videos
        from vos_core.scoring.truth import open_truth, refuse_the_truth

    reading = reading_of(threshold, background, value_255, palette).model_dump()
    refuse_the_truth(gt, pred)
    with unpacked(gt) as truth:
        videos, split = open_truth(truth, split, protocol_of(protocol), unseen, void=void, **reading)
        scores = score_videos(videos, pred, workers or usable_cores())
    print(*scores.read, "", sep="\n", file=sys.stderr if as_json else sys.stdout)
    if csv:
        scores.write_csvs(csv, split)
    print(json.dumps(scores.as_dict()) if as_json else scores.summary())
