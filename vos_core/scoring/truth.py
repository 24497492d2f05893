"""The ground truth that `vos score --gt DIR` means: a split of a data set, a folder of videos, or one video."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from vos_core.component import Choice, name_of
from vos_core.data.benchmarks import SAV_MASKS, benchmark_in, benchmark_of
from vos_core.data.images import list_folders, list_images
from vos_core.data.layouts import has_truth, open_split
from vos_core.data.object_folders import numbered_folders
from vos_core.data.polygons import refuse_polygons_under
from vos_core.data.source import BENCHMARKS, Source
from vos_core.data.trees import available_splits, expected_tree, is_mask_folder, locate, recognise
from vos_core.data.video import Video
from vos_core.errors import InputError


def refuse_the_truth(gt: Path, predicted: Path) -> None:
    if gt.exists() and predicted.exists() and gt.samefile(predicted):
        raise InputError(f"{predicted}: is the truth itself, which would score 100. Give a method's masks.")


def open_truth(
    root: Path, split: str | None, protocol: Choice | None = None, unseen: Path | None = None, **settings: Any
) -> tuple[list[Video], str]:
    """The videos and their split's name. `settings` are a `Source`'s. Masks stand in for absent frames.

    The protocol is by default that of the benchmark that is recognised, and else `late`.
    """
    if root.name in ("Annotations", SAV_MASKS) and root.is_dir() and benchmark_of(root.parent):
        root = root.parent  # where the official evaluators are pointed
    while (layout := recognise(root)) is None and (inner := _wrapped(root)):
        root = inner
    if layout == "stills":
        masks = locate(Source(root=root, layout=layout), "train").masks
        raise InputError(f"{root}: holds unrelated stills, not videos. If they are one video's frames, give {masks}.")
    if layout == "mose2" and not protocol:
        raise InputError(
            f"{root}: is laid out as MOSE, whose two versions look alike but are scored differently. "
            "Give --protocol mose2 for MOSEv2, or --protocol davis for MOSEv1."
        )
    settings["protocol"] = protocol or (layout if layout in BENCHMARKS else "late")
    if (name := name_of(settings["protocol"])) in ("lvos", "youtube_vos") and layout != name:
        raise InputError(f"{root}: the {name} protocol needs a root with a meta file. Expected:{expected_tree(name)}")
    if layout is None:
        source, split = _mask_folders(root, split, settings), "val"
        videos = open_split(source, split)
    else:
        source = Source(root=root, layout=layout, **settings)
        splits = available_splits(source)
        split = split or (splits[0] if len(splits) == 1 else "val")
        videos = _open_scored(source, split, unseen)
    if not has_truth(videos):
        raise InputError(f"{root}: has only the given masks for {split}, so nothing can be scored. Use the full truth.")
    benchmark = benchmark_in(source)
    return [replace(video, benchmark=benchmark) for video in videos], split


def _open_scored(source: Source, split: str, unseen: Path | None) -> list[Video]:
    """Whichever split is scored is read as val is: with all that its meta file says."""
    place = locate(source, split)
    if not place.frames.is_dir():
        place = replace(place, frames=place.all_frames or place.masks)
    return open_split(source, "val", replace(place, unseen=unseen or place.unseen))


def _wrapped(folder: Path) -> Path | None:
    """The folder's only folder, unless that is a video."""
    if len(names := list_folders(folder)) != 1 or (inner := folder / names[0]).is_symlink():
        return None
    holds_objects = numbered_folders(inner) and not is_mask_folder(inner)  # Annotations/001 is a video
    return inner if list_folders(inner) and not list_images(inner) and not holds_objects else None


def _mask_folders(root: Path, split: str | None, settings: dict[str, Any]) -> Source:
    if not list_folders(root) and not list_images(root):
        refuse_polygons_under(root)
        cause = "holds no masks" if root.is_dir() else "no such folder"
        raise InputError(f"{root}: {cause}. Expected a data set's root, or under it:\n    <video>/00000.png")
    if split:
        raise InputError(f"{root}: not a data set's root, so it has no {split} split. Give the root, or drop --split.")
    return Source.model_validate({"root": root, "layout": "folders", "val": {"frames": ".", "masks": "."}, **settings})
