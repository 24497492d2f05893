"""The ground truth that `vos score --gt DIR` means: a folder of masks, or a split of a data set."""

from pathlib import Path
from typing import Any

from vos_core.data.images import list_folders
from vos_core.data.layouts import has_truth, open_split
from vos_core.data.source import Source
from vos_core.data.trees import available_splits, locate, recognise
from vos_core.data.video import Video
from vos_core.errors import InputError


def open_truth(root: Path, split: str | None, **reading: Any) -> tuple[list[Video], str]:
    """The videos and their split's name. `reading` holds `Source` settings. Masks stand in for absent frames."""
    layout = recognise(root)
    if layout is None or layout == "stills":
        source, split = _mask_folders(root, split, reading), "val"
    else:
        source = Source(root=root, layout=layout, **reading)
        splits = available_splits(source)
        split = split or (splits[0] if len(splits) == 1 else "val")
        if not (place := locate(source, split)).frames.is_dir():
            masks = {"frames": place.masks.absolute()}
            source = Source(root=root, layout=layout, **{split.replace("-", "_"): masks}, **reading)
    videos = open_split(source, split)
    if not has_truth(videos):
        raise InputError(f"{root}: has only the given masks for {split}, so nothing can be scored. Use the full truth.")
    return videos, split


def _mask_folders(root: Path, split: str | None, reading: dict[str, Any]) -> Source:
    if not list_folders(root):
        cause = "holds no video folders" if root.is_dir() else "no such folder"
        raise InputError(f"{root}: {cause}. Expected a data set's root, or under it:\n    <video>/00000.png")
    if split:
        raise InputError(f"{root}: not a data set's root, so it has no {split} split. Give the root, or drop --split.")
    return Source.model_validate({"root": root, "layout": "folders", "val": {"frames": ".", "masks": "."}, **reading})
