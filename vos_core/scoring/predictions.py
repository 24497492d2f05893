"""Finding each video's predicted masks, and reading them strictly."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from vos_core.data.colours import WHITE
from vos_core.data.images import list_folders, list_images
from vos_core.data.lists import nfc, some_names
from vos_core.data.masks import VOID, MaskReader
from vos_core.data.object_folders import FrameMasks, ObjectFolders, numbered_folders
from vos_core.data.polygons import refuse_polygons_under
from vos_core.data.video import Video, describe_objects
from vos_core.errors import InputError

DEEPEST = 3  # levels of parent folders, as in <method>/Annotations/480p/<video>


def prediction_folders(videos: list[Video], predictions: Path) -> list[Path]:
    """Each video's folder: in `predictions`, or in the one folder under it that has any of them."""
    if not predictions.is_dir():
        raise InputError(f"{predictions}: no such folder. Expected predictions under it as <video>/<frame>.png.")
    found = list(_holders(predictions, {video.name for video in videos}, DEEPEST))
    if len(found) > 1:
        sets = some_names([str(folder.relative_to(predictions)) for folder in found])
        raise InputError(f"{predictions}: holds several sets of predictions: {sets}. Give one of them.")
    if found:
        on_disk = {nfc(name): name for name in list_folders(found[0])}
        return [found[0] / on_disk.get(video.name, video.name) for video in videos]
    if len(videos) == 1:
        for folder in (predictions / "masks", predictions):  # the first is where `vos segment` writes
            if list_images(folder):
                return [folder]
    refuse_polygons_under(predictions, depth=1)
    return [predictions / video.name for video in videos]


def _holders(folder: Path, videos: set[str], depth: int) -> Iterator[Path]:
    names = list_folders(folder)
    if videos.intersection(map(nfc, names)):
        yield folder
    elif depth:
        for name in names:
            yield from _holders(folder / name, videos, depth - 1)


class Prediction:
    """Gathers faults as it reads, so that `faults` can give them all at once."""

    def __init__(self, video: Video, folder: Path) -> None:
        self.video, self.folder = video, folder
        self._others: set[str] = set()  # images that are named as no frame
        self.paths = self._by_frame(folder)
        self._object_folders = None if self.paths else self._open_object_folders()
        if self._object_folders:
            self.paths = self._object_folders.by_frame()
        self._reader = MaskReader(list(self.paths.values()), truth=video.reader, reading=video.reading)
        self._first_seen: dict[int, int] = {}  # label -> frame
        self._faults: list[str] = []

    def _by_frame(self, folder: Path) -> dict[int, Path]:
        images, stems = list_images(folder), [frame.stem for frame in self.video.frames]
        self._others |= images.keys() - set(stems)
        return {index: images[stem] for index, stem in enumerate(stems) if stem in images}

    def _open_object_folders(self) -> ObjectFolders | None:
        folders = numbered_folders(self.folder)
        if not (paths := {number: frames for number, at in folders.items() if (frames := self._by_frame(at))}):
            return None
        offset = self.video.object_folders.offset if self.video.object_folders else int(0 in folders)
        return ObjectFolders(paths, offset, self.video.reading, self.video.reader)

    def read(self, index: int, size: str) -> np.ndarray | None:
        """The frame's labels, or None if they are missing or unfit."""
        masks = self.read_objects(index, size)
        return masks.labels if masks else None

    def read_objects(self, index: int, size: str) -> FrameMasks | None:
        if (path := self.paths.get(index)) is None:
            return None
        try:
            masks = self._object_folders.read(index) if self._object_folders else FrameMasks(self._reader.read(path))
        except InputError as error:
            self._faults += error.faults
            return None
        if (found := masks.size) != size:
            self._faults.append(f"{path}: is {found}, but the truth is {size}. Predict at the truth's size.")
            return None
        masks = FrameMasks(masks.labels.clip(max=1)) if self.video.one_object else masks
        for label in masks.values():
            self._first_seen.setdefault(label, index)
        return masks

    def describe(self) -> str:
        """The objects in the masks that were read."""
        return describe_objects(self._first_seen, self.paths, self._reader, self._object_folders, self.video.one_object)

    def faults(
        self, needed: Mapping[int, Iterable[int]], labels: Collection[int], also: Iterable[int] = ()
    ) -> list[str]:
        """What was wrong with the masks read, given each object's frames, the ids allowed, and frames `also` needed."""
        if not self.folder.is_dir():
            return [f"{self.folder}: no predictions for the video {self.video.name}. Predict it, or leave it out."]
        faults = [*dict.fromkeys(self._faults), *self._missing(needed, also), *self._merged_objects(labels)]
        return faults + [
            f"{self._path(label, index)}: predicts id {label}, which is not in the truth of {self.video.name} (ids "
            f"{', '.join(str(known) for known in sorted(labels) if known)}). Keep the ids of the given masks."
            for label, index in self._first_seen.items()
            if label and label not in labels
        ]

    def is_the_truth(self, frames: Collection[int]) -> bool:
        """Whether these frames' files are the truth's own, or links to them. A copy is not."""
        return all(index in self.paths and self.paths[index].samefile(self.video.masks[index]) for index in frames)

    def _merged_objects(self, labels: Collection[int]) -> list[str]:
        """Black-and-white masks against several objects, as when results for DAVIS 2016 meet the truth of 2017."""
        objects, predicted = set(labels) - {0, VOID}, self._first_seen.keys() - {0, VOID}
        if len(objects) < 2 or len(predicted) != 1 or self._object_folders:
            return []
        path = self.paths[self._first_seen[predicted.pop()]]
        if not self._reader.objects(path)[0].is_unnamed:
            return []
        if not self.video.object_folders and self.video.reader.object_of(WHITE):
            return []
        return [
            f"{path}: is black and white, so it does not say which of the truth's {len(objects)} objects it shows. "
            "Save masks with the truth's ids, or in a folder per object; or score against a truth of one object."
        ]

    def _path(self, label: int, index: int) -> Path:
        own = self._object_folders.paths.get(label, {}) if self._object_folders else {}
        return own.get(index, self.paths[index])

    def _missing(self, needed: Mapping[int, Iterable[int]], also: Iterable[int]) -> list[str]:
        def lacks(folder: Path, frames: Iterable[int], paths: Collection[int]) -> list[str]:
            missing = some_names({f"{self.video.frames[index].stem}.png" for index in frames if index not in paths})
            advice = "Predict every frame, and name each mask as its frame."
            return [f"{folder}: lacks {missing}. {advice}"] if missing else []

        faults = lacks(self.folder, set(also).union(*needed.values()), self.paths)
        if faults and not self.paths:
            refuse_polygons_under(self.folder)
        if not faults and (folders := self._object_folders) and not self.video.one_object:
            for label, frames in needed.items():
                if label in folders.paths:
                    faults += lacks(folders.folder(label), frames, folders.paths[label])
                elif frames:
                    number = label - folders.offset
                    faults.append(f"{self.folder}: has no masks in a folder {number:03d}. Predict every object.")
        if not faults and self._others and min(self.video.masks) not in self.paths:
            first = self.video.frames[min(self.video.masks)].stem
            faults.append(
                f"{self.folder}: lacks {first}.png but has {some_names(self._others)}, so its numbering seems shifted. "
                "Name each mask as its frame."
            )
        return faults
