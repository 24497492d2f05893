"""One video's two folders as a `Video`: which mask belongs to which frame, and what is missing."""

from dataclasses import replace
from pathlib import Path

from vos_core.component import name_of
from vos_core.data.images import list_images, natural
from vos_core.data.lists import some_names
from vos_core.data.meta import MetaObject
from vos_core.data.object_folders import ObjectFolders, numbered_folders
from vos_core.data.polygons import refuse_polygons_under
from vos_core.data.source import Source
from vos_core.data.video import ListedObject, Video
from vos_core.errors import InputError


def list_video(
    source: Source, split: str, name: str, frames_at: Path, masks_at: Path, objects: dict[int, MetaObject] | None
) -> Video:
    frames, masks = list_images(frames_at), list_images(masks_at)
    per_object = {} if masks else {number: list_images(at) for number, at in numbered_folders(masks_at).items()}
    for images in per_object.values():
        masks |= images
    if frames_at == masks_at:  # masks stand in for absent frames
        frames = masks
    if not frames or not masks:
        for folder in (masks_at, frames_at):  # Labelme saves beside the frames
            refuse_polygons_under(folder)
        raise InputError(f"{masks_at if frames else frames_at}: holds no images. Add them, or leave the video out.")
    index = {stem: position for position, stem in enumerate(natural(frames))}
    stems = {label: entry.stems for label, entry in (objects or {}).items() if entry.stems}
    faults, starts, entry = [], None, source.entry(split)
    if strays := masks.keys() - frames.keys():
        faults.append(f"{masks_at}: {frames_at} has no frame for {some_names(strays)}. Name each mask as its frame.")
    elif entry != "late" and (first := next(iter(index))) not in masks:
        faults.append(f"{masks_at}: the first frame, {first}, has no mask. Add it, or set `protocol: late`.")
    elif source.layout.startswith("davis") and 1 < len(masks) < len(frames):
        faults.append(
            f"{masks_at}: no mask for {some_names(frames.keys() - masks.keys())}. DAVIS has one for every frame: "
            "restore them, or use `layout: folders` for sparse labels."
        )
    if stems and (absent := set().union(*stems.values()) - frames.keys()):
        faults.append(f"{frames_at}: lacks {some_names(absent)}, which meta.json lists. Restore the frames.")
    elif stems and entry == "late":
        firsts = {label: min(own, key=index.__getitem__) for label, own in stems.items()}
        starts = {label: index[stem] for label, stem in firsts.items()}
        if absent := set(firsts.values()) - masks.keys():
            faults.append(
                f"{masks_at}: lacks {some_names(absent)}, where meta.json starts an object. Restore the masks."
            )
    if faults:
        raise InputError(*faults)
    is_as_sav = split != "train" and (name_of(source.protocol) == "sav" or source.layout == "sav")
    object_folders = _object_folders(source, masks_at, per_object, index, is_as_sav) if per_object else None
    video = Video(
        name,
        tuple(frames[stem] for stem in index),
        object_folders.by_frame() if object_folders else _by_frame(masks, index),
        entry,
        source.void,
        source.reading,
        one_object=source.layout == "davis2016",
        starts=starts,
        object_folders=object_folders,
        tracks_apart=is_as_sav and bool(object_folders),
        protocol=source.protocol,
    )
    if objects and split != "train" and not source.has_davis_measures:
        video = replace(video, listed={label: _listed(each, index) for label, each in objects.items()})
    if stems and source.layout != "lvos" and split != "train" and (split == "test-dev" or not video.has_truth):
        listed = sorted({index[stem] for own in stems.values() for stem in own})
        return replace(video, submitted=tuple(listed)) if len(listed) < len(frames) else video
    return video


def _listed(entry: MetaObject, index: dict[str, int]) -> ListedObject:
    return ListedObject(tuple(sorted({index[stem] for stem in entry.stems})), entry.is_unseen)


def _by_frame(images: dict[str, Path], index: dict[str, int]) -> dict[int, Path]:
    return {position: images[stem] for stem, position in index.items() if stem in images}


def _object_folders(
    source: Source, masks_at: Path, per_object: dict[int, dict[str, Path]], index: dict[str, int], may_have_gaps: bool
) -> ObjectFolders:
    """From its first mask on, an object needs every annotated frame: a gap could mean hidden, or not labelled."""
    paths = {number: _by_frame(images, index) for number, images in per_object.items()}
    annotated = {stem for images in per_object.values() for stem in images}
    faults = [
        f"{numbered_folders(masks_at)[number]}: lacks {some_names(absent)}, which other objects have. Add empty masks "
        "where it is hidden."
        for number, images in per_object.items()
        if (absent := {stem for stem in annotated - images.keys() if index[stem] >= min(paths[number], default=0)})
    ]
    if faults and not (may_have_gaps and all(paths.values())):  # SA-V scores each object on its own files
        raise InputError(*faults)
    return ObjectFolders(paths, int(0 in paths), source.reading)
