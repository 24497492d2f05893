"""What a split's meta file says of its objects, in YouTube-VOS's, LVOS's or MOSE's form; and which are unseen."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vos_core.data.limits import MAX_OBJECTS
from vos_core.data.lists import nfc, read_names, read_text
from vos_core.errors import InputError

LVOS_STEP = 5  # between the numbers of annotated frames
MAX_RANGE = 100_000  # frames; LVOS's longest video has some thousands
_FORMS = {
    "lvos": '{"1": {"frame_range": {"start": 1, "frame_nums": 33}}}',
    "mose2": "[1, 2]",
    "youtube_vos": '{"1": {"frames": ["00000", ...]}}',
}


@dataclass(frozen=True)
class MetaObject:
    stems: tuple[str, ...] = ()  # of its frames; MOSE lists none
    category: str | None = None
    is_unseen: bool | None = None


Meta = dict[str, dict[int, MetaObject]]  # by video and object id


def read_meta(path: Path, layout: str) -> Meta:
    try:
        videos = json.loads(read_text(path), object_pairs_hook=_unique)["videos"]
        meta = {nfc(name): _objects(video["objects"], layout) for name, video in videos.items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        form = _FORMS.get(layout, _FORMS["youtube_vos"])
        raise InputError(
            f'{path}: not a meta.json ({cause}). Expected {{"videos": {{"<video>": {{"objects": {form}}}}}}}. '
            "`layout: folders` does without it."
        ) from error
    faults = [
        f"{path}: object {label} of {name} needs an id from 1 to {MAX_OBJECTS} and at least one frame. Correct it."
        for name, objects in meta.items()
        for label, entry in objects.items()
        if not (1 <= label <= MAX_OBJECTS and (entry.stems or layout == "mose2"))
    ]
    if faults:
        raise InputError(*faults)
    return meta


def unseen_by_list(meta: Meta, path: Path) -> Meta:
    """Each line names a video, an object as `<video>_<id>`, or a category."""
    lines = read_names(path)
    marked = {
        name: {
            label: replace(entry, is_unseen=not lines.isdisjoint({name, f"{name}_{label}", entry.category}))
            for label, entry in objects.items()
        }
        for name, objects in meta.items()
    }
    if not any(entry.is_unseen for objects in marked.values() for entry in objects.values()):
        raise InputError(f"{path}: names no video of this split. Give the list of its unseen videos.")
    return marked


def unseen_by_category(meta: Meta, train: Meta) -> Meta:
    """It stays unknown for an object without a category, and where train has none."""
    seen = {entry.category for objects in train.values() for entry in objects.values() if entry.category}
    return {
        name: {
            label: replace(entry, is_unseen=entry.category not in seen) if entry.category and seen else entry
            for label, entry in objects.items()
        }
        for name, objects in meta.items()
    }


def all_seen(meta: Meta) -> Meta:
    return {
        name: {label: replace(entry, is_unseen=False) for label, entry in objects.items()}
        for name, objects in meta.items()
    }


def _objects(objects: Any, layout: str) -> dict[int, MetaObject]:
    if layout == "mose2":
        return {int(label): MetaObject() for label in objects}
    return {int(label): MetaObject(_stems(entry, layout), _category(entry)) for label, entry in objects.items()}


def _stems(entry: dict[str, Any], layout: str) -> tuple[str, ...]:
    if layout != "lvos":
        return tuple(map(str, entry["frames"]))
    start, count = int(entry["frame_range"]["start"]), int(entry["frame_range"]["frame_nums"])
    if count > MAX_RANGE:
        raise ValueError(f"a frame_nums of {count} is past the limit of {MAX_RANGE:,}")
    return tuple(f"{start + LVOS_STEP * step:08d}" for step in range(count))


def _category(entry: dict[str, Any]) -> str | None:
    return None if entry.get("category") is None else str(entry["category"])


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} appears twice")
    return mapping
