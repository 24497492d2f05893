"""The one mask reader and writer. Labels are uint8 (H, W): 0 is background, 255 is void, the rest are object ids.

The rule: a mask is flat regions. The background is black, 0 or transparent, and reaches the frame's edge; every other
value is one object throughout the video. A mask that does not fit is refused, with the setting that says what is meant.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np

from vos_core.data.colours import BLACK, PALETTE, WHITE, border_of, hex_of, name_of, values_in
from vos_core.data.ids import VOID, Ids, check_background
from vos_core.data.png import plain_png
from vos_core.data.reading import PLAIN, Reading
from vos_core.data.regions import Regions, decode
from vos_core.data.threshold import holds_ids, thresholded

__all__ = ["PALETTE", "VOID", "MaskObject", "MaskReader", "objects_in", "read_labels", "values_in", "write_mask"]


def write_mask(path: Path | str | BinaryIO, labels: np.ndarray) -> None:
    if labels.dtype != np.uint8 and not 0 <= labels.min() <= labels.max() <= VOID:
        raise ValueError(f"{path}: labels from {labels.min()} to {labels.max()} do not fit in a byte")
    write = Path(path).write_bytes if isinstance(path, Path | str) else path.write
    write(plain_png(labels, PALETTE.tobytes()))


def read_labels(path: Path, threshold: int | None = None, *, reading: Reading = PLAIN) -> np.ndarray:
    """The labels of a mask that stands alone."""
    return MaskReader([path], threshold, reading=reading).read(path)


def objects_in(labels: np.ndarray) -> list[int]:
    return [label for label in values_in(labels) if label not in (0, VOID)]


@dataclass(frozen=True)
class MaskObject:
    """What was read as one object."""

    label: int
    stored_as: str  # such as "index 3", "value 255" or "colour #ff0000"
    area: int  # pixels

    @property
    def is_unnamed(self) -> bool:
        """A black-and-white mask says where an object is, but not which of several it is."""
        return self.stored_as.startswith((name_of(WHITE), f"index 1, {hex_of(WHITE)}", "threshold"))

    def __str__(self) -> str:
        return f"{'void' if self.label == VOID else f'object {self.label}'} ({self.stored_as}, {self.area} px)"


class MaskReader:
    """Reads one video's masks, given in order, so that a grey level or a colour is the same object in all of them.

    A value's meaning is settled by the first mask that shows it, so no mask's labels depend on a later mask.
    A reader of predictions takes its colours from the reader of the `truth`.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        threshold: int | None = None,
        truth: MaskReader | None = None,
        *,
        reading: Reading = PLAIN,
    ) -> None:
        self.paths, self.truth = paths, truth
        self.reading = reading if threshold is None else reading.model_copy(update={"threshold": threshold})
        self._ids = Ids(self.reading)  # replaced whole, so that threads can share a reader

    def read(self, path: Path) -> np.ndarray:
        regions = self._regions(path)
        if isinstance(regions, np.ndarray):
            return regions
        return regions.painted(self._learn_until(lambda ids: ids.knows(regions)).labels(regions, path))

    def objects(self, path: Path) -> list[MaskObject]:
        """What `read` takes for objects, and for void."""
        regions, labels = decode(path, self.reading), self.read(path)
        found = []
        for label in values_in(labels):
            if label:
                inside = labels == label
                found.append(MaskObject(label, self._stored_as(regions, inside), int(np.count_nonzero(inside))))
        return found

    def object_of(self, value: int) -> int | None:
        """The object that has this grey level or colour in any of the masks."""
        return self._learn_until(lambda ids: ids.object_of(value)).object_of(value)

    def _stored_as(self, regions: Regions | np.ndarray, inside: np.ndarray) -> str:
        if isinstance(regions, np.ndarray):
            return f"index {regions[inside][0]}"
        if threshold := self._threshold_for(regions):
            return f"threshold {threshold}"
        value = int(regions.pixels[inside][0])
        return f"index {value}, {hex_of(regions.colour(value))}" if regions.palette else name_of(value)

    def _regions(self, path: Path) -> Regions | np.ndarray:
        """Or the labels, where there are no ids to choose."""
        regions = decode(path, self.reading)
        if isinstance(regions, np.ndarray) or not (threshold := self._threshold_for(regions)):
            return regions
        labels = thresholded(regions, threshold, self.reading.background)
        if path == self.paths[0] and not (self.truth or self.reading.background) and border_of(labels).all():
            check_background(regions.by_colour(), [BLACK], path)
        return labels

    def _threshold_for(self, regions: Regions) -> int | None:
        """A threshold spares a video of ids, as the truth beside soft predictions may be."""
        threshold = self.reading.threshold
        return None if threshold is None or (self._starts_with_ids and holds_ids(regions, threshold)) else threshold

    @cached_property
    def _starts_with_ids(self) -> bool:
        for path in self.paths:
            if isinstance(regions := decode(path, self.reading), np.ndarray):
                return True
            if len(regions.values) > 1:
                marked = regions.values[1:]
                is_noise = not regions.palette and regions.thin(set(marked)) == marked
                return holds_ids(regions, self.reading.threshold or 0) and not is_noise
        return False

    def _learn_until(self, is_enough: Callable[[Ids], object]) -> Ids:
        """From as few of the first masks as will do."""
        ids = self._ids
        while ids.masks < len(self.paths) and not is_enough(ids):
            path = self.paths[ids.masks]
            self._ids = ids = ids.after(self._regions(path), path, self.truth.object_of if self.truth else None)
        return ids
