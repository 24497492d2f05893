"""One video on disk: its frames, its masks, and which of those a method is given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from vos_core.component import Choice
from vos_core.data.images import FrameReader
from vos_core.data.masks import VOID, MaskObject, MaskReader, objects_in
from vos_core.data.object_folders import FrameMasks, ObjectFolders
from vos_core.data.reading import PLAIN, Reading
from vos_core.data.source import Entry
from vos_core.errors import InputError
from vos_core.plurals import counted

DESCRIBED_VIDEOS = 3  # commands say what they read in this many


@dataclass(frozen=True)
class ListedObject:
    """What a benchmark's own files say of an object. Only scoring reads it."""

    frames: tuple[int, ...] = ()
    is_unseen: bool | None = None  # whether training lacks its category


@dataclass(frozen=True)
class Video:
    name: str
    frames: tuple[Path, ...]
    masks: dict[int, Path]  # by frame index; may be sparse
    entry: Entry = "davis"
    void: str = "background"
    reading: Reading = PLAIN
    one_object: bool = False  # DAVIS 2016: whatever is not background is object 1
    starts: dict[int, int] | None = None  # object id -> frame index, where a meta.json says so
    object_folders: ObjectFolders | None = field(default=None, compare=False)  # `masks` then has one file a frame
    submitted: tuple[int, ...] | None = None  # the frames that a server scores, if not all
    listed: dict[int, ListedObject] | None = None  # by id
    tracks_apart: bool = False  # SA-V: its objects may overlap, so each is tracked by itself
    # Only scoring reads these, and its job has them as settings.
    protocol: Choice = "davis"
    benchmark: str | None = None  # the layout that its folder was recognised as

    @cached_property
    def reader(self) -> MaskReader:
        return MaskReader([self.masks[index] for index in sorted(self.masks)], reading=self.reading)

    @cached_property
    def frame_reader(self) -> FrameReader:
        return FrameReader(self.frames)

    def read_frame(self, index: int) -> np.ndarray:
        """uint8 RGB, (H, W, 3)."""
        return self.frame_reader.read(index)

    def read_mask(self, index: int) -> np.ndarray:
        """uint8 labels, (H, W), with the file's own ids and 255 for void."""
        return self.read_objects(index).labels

    def read_objects(self, index: int) -> FrameMasks:
        folders = self.object_folders
        masks = folders.read(index) if folders else FrameMasks(self.reader.read(self.masks[index]))
        return FrameMasks(masks.labels.clip(max=1)) if self.one_object else masks

    def apart(self) -> dict[str, Video]:
        """What is tracked in one go, by the folder for its masks within the video's: itself, or each object."""
        if not (self.tracks_apart and (folders := self.object_folders)):
            return {"": self}
        return {
            folders.folder(label).name: replace(
                self,
                masks=paths,
                object_folders=ObjectFolders({label - folders.offset: paths}, folders.offset, self.reading),
                tracks_apart=False,
            )
            for label, paths in folders.paths.items()
        }

    def describe(self, shown: Mapping[int, Iterable[int]]) -> str:
        """What was read as an object, from the objects in every mask."""
        first_seen = {label: index for index in sorted(shown, reverse=True) for label in shown[index]}
        return describe_objects(first_seen, self.masks, self.reader, self.object_folders, self.one_object)

    @property
    def has_truth(self) -> bool:
        """Whether there are masks besides those that are given, judged by file names alone."""
        given = len(set(self.starts.values())) if self.starts else 1
        return len(self.masks) > given or len(self.masks) == len(self.frames)

    def start_frames(self) -> list[int]:
        """The frames whose masks may start an object."""
        if self.entry != "late":
            return [0] if 0 in self.masks else []
        return sorted(set(self.starts.values()) if self.starts else self.masks)

    def given_masks(self) -> dict[int, np.ndarray]:
        """Frame index -> labels of only the objects that start there. This is all the truth that a method may see."""
        starts = self.object_starts({index: objects_in(self.read_mask(index)) for index in self.start_frames()})
        given = {}
        for index in sorted(set(starts.values())):
            labels = self.read_mask(index)
            given[index] = labels * np.isin(labels, [label for label, start in starts.items() if start == index])
        return given

    def object_starts(self, shown: Mapping[int, Iterable[int]]) -> dict[int, int]:
        """Object id -> the frame where it is given, from the objects that each of `start_frames` shows."""
        starts: dict[int, int] = {}
        for index in self.start_frames():
            for label in shown[index]:
                if not self.starts or self.starts.get(label) == index:
                    starts.setdefault(label, index)
        if absent := {label: index for label, index in (self.starts or {}).items() if label not in starts}:
            cause = "meta.json starts object {} here, but the mask does not show it. Correct one of them."
            raise InputError(*(f"{self.masks[index]}: {cause.format(label)}" for label, index in absent.items()))
        if not starts and self.entry != "late":
            raise InputError(
                f"{self.masks.get(0, self.frames[0])}: no object is marked in the first frame. Mark one, or set "
                "`protocol: late` (--protocol late) if objects enter later."
            )
        if not starts:
            raise InputError(f"{self.masks[min(self.masks)].parent}: no mask shows an object. Mark at least one.")
        return dict(sorted(starts.items()))

    def scored_objects(self, shown: Mapping[int, Iterable[int]]) -> dict[int, int]:
        """As `object_starts`, but from the objects in every mask, and refusing a truth that cannot be scored."""
        starts, annotated = self.object_starts(shown), sorted(self.masks)
        never_given = {label: index for index in reversed(annotated) for label in shown[index] if label not in starts}
        cause = (
            "is not in meta.json, so no method is given it. Add it there."
            if self.starts
            else "enters after the first frame, against the DAVIS protocol. Set `protocol: late` (--protocol late)."
        )
        if never_given and not (self.entry == "first" or self.listed):  # those benchmarks leave them out
            raise InputError(*(f"{self.masks[index]}: object {label} {cause}" for label, index in never_given.items()))
        if not any(index > min(starts.values()) for index in annotated[:-1]):
            raise InputError(
                f"{self.masks[annotated[0]].parent}: nothing can be scored in its {len(annotated)} annotated "
                "frame(s), as an object's first mask and the video's last are left out. Annotate a frame in between."
            )
        return starts


def more_videos(total: int) -> list[str]:
    """The line that ends a description of the first videos, if there are others."""
    left = total - DESCRIBED_VIDEOS
    return [f"and {counted(left, 'more video')}"] if left > 0 else []


def describe_objects(
    first_seen: Mapping[int, int],
    paths: Mapping[int, Path],
    reader: MaskReader,
    folders: ObjectFolders | None,
    one_object: bool,
    most: int = 6,
) -> str:
    """Each object's id, how it is stored, and its area in the frame where it is first seen."""
    labels = sorted(first_seen.keys() - {0, VOID})
    said = []
    for label in labels[:most]:
        index = first_seen[label]
        if folders:
            whole = [(own, mask) for own, mask in folders.read(index).whole.items() if own != VOID]
            parts = [MaskObject(own, f"folder {folders.folder(own).name}", mask.sum()) for own, mask in whole]
        else:
            parts = reader.objects(paths[index])
        parts = [part for part in parts if one_object or part.label == label]
        found = MaskObject(label, " and ".join(part.stored_as for part in parts), sum(part.area for part in parts))
        said.append(f"{found}" if index == min(paths) else f"{found} from {paths[index].stem}")
    return (", ".join(said) or "no object") + (f" and {len(labels) - most} more" if len(labels) > most else "")
