"""`vos check`: what a data set holds, and everything that is wrong with it."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from vos_core.cli.reading import (
    Background,
    Palette,
    ProtocolOption,
    Threshold,
    UnseenOption,
    Value255,
    protocol_of,
    reading_of,
)
from vos_core.errors import InputError

# As data.source has them, which takes too long to import for `vos --help`.
LayoutName = Literal["davis2017", "davis2016", "youtube_vos", "lvos", "vost", "mose2", "sav", "folders", "stills"]


def check(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A data set's root.")],
    split: Annotated[list[str] | None, typer.Option(help="Check only this split.", show_default="all")] = None,
    layout: Annotated[
        LayoutName | None, typer.Option(help="How the folder is arranged.", show_default="recognised")
    ] = None,
    protocol: ProtocolOption = None,
    unseen: UnseenOption = None,
    id_swaps: Annotated[
        Literal["refuse", "allow"], typer.Option(help="Objects that trade ids between adjacent frames.")
    ] = "refuse",
    threshold: Threshold = None,
    background: Background = None,
    value_255: Value255 = None,
    palette: Palette = None,
) -> None:
    """Recognise a data set's layout, decode all of it, and list what it holds and every fault."""
    from pydantic import ValidationError

    from vos_core.data.check import check_splits
    from vos_core.data.polygons import refuse_polygons_under
    from vos_core.data.source import Source
    from vos_core.data.trees import available_splits, expected_tree, recognise
    from vos_core.jobs.allocator import keep_freed_memory

    keep_freed_memory()  # as the same check does in a study
    if (chosen := layout or recognise(folder)) is None:
        refuse_polygons_under(folder, depth=3)
        cause = "not laid out as a data set" if folder.exists() else "no such folder"
        trees = "".join(f"\n  {name}:{expected_tree(name)}" for name in ("davis2017", "folders", "stills"))
        raise InputError(f"{folder}: {cause}. Expected one of these trees under it:{trees}")
    settings = {"root": folder, "layout": chosen, "protocol": protocol_of(protocol), "id_swaps": id_swaps}
    settings |= reading_of(threshold, background, value_255, palette).model_dump()
    try:
        source = Source.model_validate(settings | ({"val": {"unseen": unseen.absolute()}} if unseen else {}))
    except ValidationError as error:
        raise InputError(f"{folder}: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from error
    report = check_splits(source, list(dict.fromkeys(split or available_splits(source) or ["train"])))
    print(report.summary(), flush=True)
    if chosen == "mose2" and not protocol:
        print("MOSEv1 looks the same as MOSEv2. If this is MOSEv1, give it `protocol: davis`.", flush=True)
    if report.faults:
        raise InputError(*report.faults)
    print("No faults.")
