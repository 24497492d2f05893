"""The ground truth that `vos score --gt DIR` means: a folder of masks, or a split of a data set."""

from pathlib import Path
from typing import Any

from vos_core.data.images import list_folders
from vos_core.data.layouts import has_truth, open_split
from vos_core.data.source import Source
from vos_core.data.trees import locate, recognise
from vos_core.data.video import Video
from vos_core.errors import InputError


def open_truth(root: Path, split: str | None, **reading: Any) -> list[Video]:
    """`reading` holds `Source` settings. Frames need not be on disk: the masks then stand in for them."""
    layout = recognise(root)
    if layout is None and split:
        raise InputError(f"{root}: not a data set's root, so it has no {split} split. Give the root, or drop --split.")
    if layout is None and not list_folders(root):
        cause = "holds no video folders" if root.is_dir() else "no such folder"
        raise InputError(f"{root}: {cause}. Expected under it:\n    <video>/00000.png\n  or a data set's root.")
    if layout is None:
        source, split = Source(root=root, layout="folders", val={"frames": ".", "masks": "."}, **reading), "val"
    else:
        source, split = Source(root=root, layout=layout, **reading), split or "val"
        if not (place := locate(source, split)).frames.is_dir():
            masks = place.masks.absolute()
            folders = {"frames": masks, "masks": masks, "videos": place.videos and place.videos.absolute()}
            source = Source(root=root, layout=layout, **{split.replace("-", "_"): folders}, **reading)
    videos = open_split(source, split)
    if not has_truth(videos):
        raise InputError(
            f"{root}: {split} has only the given masks, so nothing can be scored. Its server has the rest."
        )
    return videos
