"""A split of a data set as a list of videos. This lists folders and decodes nothing."""

import hashlib
import os
from pathlib import Path

from vos_core.component import name_of
from vos_core.data.images import SUFFIXES, list_folders, list_images, natural
from vos_core.data.listing import list_video
from vos_core.data.lists import nfc, read_names, some_names
from vos_core.data.meta import Meta, all_seen, read_meta, unseen_by_category, unseen_by_list
from vos_core.data.polygons import refuse_polygons_under
from vos_core.data.source import BENCHMARKS, Source
from vos_core.data.trees import Place, available_splits, expected_tree, is_mask_folder, locate
from vos_core.data.video import Video
from vos_core.errors import InputError


def open_split(source: Source, split: str, place: Place | None = None) -> list[Video]:
    """The split's videos, in natural order; by default from the place where its layout has it."""
    videos, faults = survey_split(source, split, place)
    if faults:
        raise InputError(*faults)
    return videos


def survey_split(source: Source, split: str, place: Place | None = None) -> tuple[list[Video], list[str]]:
    """The videos that can be opened, and the faults of the rest."""
    try:
        place = place or locate(source, split)
        if absent := [folder for folder in (place.frames, place.masks) if not folder.is_dir()]:
            if place.masks in absent:
                refuse_polygons_under(source.root, depth=3)
            folders = " and ".join(map(str, absent))
            raise InputError(f"{folders}: no such folder. Expected under {source.root}:{expected_tree(source.layout)}")
        videos, faults = _stills(source, place) if source.layout == "stills" else _videos(source, split, place)
    except InputError as error:
        return [], list(error.faults)
    return videos, faults + _missing_truth(videos)


def has_truth(videos: list[Video]) -> bool:
    """False for a split that has only the given masks, as DAVIS test-dev and YouTube-VOS valid do."""
    if faults := _missing_truth(videos):
        raise InputError(*faults)
    return any(video.has_truth for video in videos)


def _missing_truth(videos: list[Video]) -> list[str]:
    if not any(video.has_truth for video in videos):
        return []
    return [
        f"{video.masks[min(video.masks)].parent}: has only its given masks, while other videos of the split have "
        "more. Add its masks or leave it out. If the others' masks only start late objects, say so in a meta.json."
        for video in videos
        if not video.has_truth
    ]


def _videos(source: Source, split: str, place: Place) -> tuple[list[Video], list[str]]:
    frames, masks = _folders(place.frames), _folders(place.masks)
    if not masks and not list_images(place.masks):
        refuse_polygons_under(place.masks)
    if source.layout == "folders" and not frames and not place.videos and list_images(place.frames):
        name = _one_video_name(place)
        frames, masks = {name: place.frames}, {name: place.masks}
    meta = _meta(source, split, place)
    # Train and its holdout must divide the same names, and a benchmark's train does not read the meta file.
    in_meta = () if source.holdout and source.layout in BENCHMARKS and split != "test-dev" else meta or ()
    names = read_names(place.videos) if place.videos else {*frames, *masks, *in_meta}
    if not names:
        raise InputError(
            f"{place.frames}: holds no video folders. Expected under {source.root}:{expected_tree(source.layout)}"
        )
    if source.holdout and split != "test-dev":
        if source.reserved:
            names -= _held_out(names, source.reserved, source.holdout_seed, place)
        held_out = _held_out(names, source.holdout, source.holdout_seed, place)
        names = held_out if split == "val" else names - held_out
    frames = _folders(place.all_frames) if place.all_frames else frames
    videos, faults = [], list[str]()
    for name in natural(names):
        try:
            for folders, parent in ((frames, place.all_frames or place.frames), (masks, place.masks)):
                if name not in folders:
                    named_by = place.videos or (place.meta if name in (meta or ()) else "the folder beside it")
                    raise InputError(f"{parent / name}: no such folder, though {named_by} has it. Add or unlist it.")
            if meta is not None and not meta.get(name):
                raise InputError(f"{place.meta}: has no objects for the video {name}. Add them, or remove the video.")
            objects = meta[name] if meta and source.entry(split) != "davis" else None
            videos.append(list_video(source, split, name, frames[name], masks[name], objects))
        except InputError as error:
            faults += error.faults
    return videos, faults + _unknown_groups(source, split, place, videos)


def _meta(source: Source, split: str, place: Place) -> Meta | None:
    if split == "train" and source.layout in ("lvos", "mose2"):  # training needs only the masks
        return None
    if place.meta is None:
        if source.layout == "lvos":
            raise InputError(
                f"{place.masks.parent}: has no {place.masks.parent.name}_meta.json, which says where LVOS's objects "
                "start. It is a download of its own: put it there."
            )
        return None
    meta = read_meta(place.meta, source.layout)
    if split == "train" or source.has_davis_measures:
        return meta
    if split == "val" and source.holdout:
        return all_seen(meta)
    if place.unseen and (split == "val" or (source.test_dev and source.test_dev.unseen)):
        return unseen_by_list(meta, place.unseen)
    has_train = source.layout == "youtube_vos" and "train" in available_splits(source)
    train_meta = locate(source, "train").meta if has_train else None
    return unseen_by_category(meta, read_meta(train_meta, source.layout)) if train_meta else meta


def _unknown_groups(source: Source, split: str, place: Place, videos: list[Video]) -> list[str]:
    """Said now, and not once the training is done."""
    name = name_of(source.protocol)
    if split == "train" or name not in ("lvos", "youtube_vos"):
        return []
    scored = [video for video in videos if video.has_truth]
    if all(video.listed and all(each.is_unseen is not None for each in video.listed.values()) for video in scored):
        return []
    fix = (
        "Copy unseen_videos.txt there from github.com/LingyiHongfd/lvos-evaluation"
        if name == "lvos"
        else "Give each object a `category` in its meta.json and in train's, or list the unseen in unseen_videos.txt"
    )
    return [
        f"{place.masks.parent}: does not say which objects are unseen, which the {name} protocol needs. {fix}; "
        "or name such a list: `val: {unseen: FILE}` (--unseen FILE)."
    ]


def _folders(parent: Path) -> dict[str, Path]:
    return {nfc(name): parent / name for name in list_folders(parent)}


def _one_video_name(place: Place) -> str:
    """Of a video whose frames lie directly in the split's folder: `clip` for clip/JPEGImages and for clip/masks."""
    folder = Path(os.path.normpath(place.masks.absolute()))
    return nfc((folder.parent if place.frames != place.masks or is_mask_folder(folder) else folder).name)


def _held_out(names: set[str], share: float, seed: int, place: Place) -> set[str]:
    """Ranked by a hash of each name, so that the choice is the same on every machine and with every NumPy."""
    if len(names) < 2:
        raise InputError(f"{place.frames}: one video cannot be both train and val. Add videos, or remove `holdout`.")
    ranked = sorted(names, key=lambda name: hashlib.sha256(f"{seed}/{name}".encode(errors="replace")).digest())
    return set(ranked[: min(max(round(share * len(names)), 1), len(names) - 1)])


def _stills(source: Source, place: Place) -> tuple[list[Video], list[str]]:
    png = frozenset({"png"})
    shared = place.frames == place.masks  # as in MSRA10K: <name>.jpg beside <name>.png
    images, masks = (
        {nfc(stem): path for stem, path in list_images(folder, suffixes if shared else SUFFIXES).items()}
        for folder, suffixes in ((place.frames, SUFFIXES - png), (place.masks, png))
    )
    if not masks:
        refuse_polygons_under(place.masks)
    names = read_names(place.videos) if place.videos else {*images, *masks}
    faults = [
        f"{folder}: lacks {some_names(absent)}. Each still needs an image and a mask of the same name."
        for folder, found in ((place.frames, images), (place.masks, masks))
        if (absent := names - found.keys())
    ]
    if not names:
        faults.append(f"{place.frames}: holds no images. Expected under {source.root}:{expected_tree('stills')}")
    complete, reading = natural(names & images.keys() & masks.keys()), source.reading
    return [Video(name, (images[name],), {0: masks[name]}, reading=reading) for name in complete], faults
