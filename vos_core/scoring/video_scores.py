"""One video's masks, measured under a protocol in one pass, with one frame in memory."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from vos_core.data.masks import VOID
from vos_core.data.object_folders import FrameMasks
from vos_core.data.video import Video
from vos_core.errors import InputError
from vos_core.scoring.measures import MaskPair
from vos_core.scoring.predictions import Prediction
from vos_core.scoring.protocols.protocol import Protocol, Track
from vos_core.scoring.scores import RESERVED, ObjectScores


@dataclass(frozen=True)
class _Place:
    """Where the truth has an object: its share of the image, and its centroid in diagonals."""

    area: float
    centroid: tuple[float, float] | None


@dataclass
class _Truth:
    """What the truth alone shows, gathered once for all predictions."""

    shown: dict[int, list[int]] = field(default_factory=dict)  # frame -> its objects
    labels: set[int] = field(default_factory=set)  # all values so far, void included
    places: dict[tuple[int, int], _Place] = field(default_factory=dict)  # by object and frame


def read_video(video: Video, predictions: Sequence[Prediction], protocol: Protocol) -> list[VideoScorer]:
    np.empty(30 << 20, np.uint8)  # once it has freed a block this large, glibc stops returning each frame's memory
    truth, faults = _Truth(), list[str]()
    scorers = [VideoScorer(video, truth, prediction, protocol) for prediction in predictions]
    for index in sorted(video.masks):
        try:
            masks = video.read_objects(index)
        except InputError as error:
            faults += error.faults
            continue
        for scorer in scorers:
            scorer.add_frame(index, masks)
        truth.shown[index] = [label for label in masks.values() if label not in (0, VOID)]
        for label in set(truth.shown[index]) - truth.labels:
            mask = masks.of(label)
            truth.places[label, index] = _place(MaskPair(mask, mask))
        truth.labels.update(masks.values())
    if faults:
        raise InputError(*dict.fromkeys(faults))
    return scorers


class VideoScorer:
    """Of one prediction."""

    def __init__(self, video: Video, truth: _Truth, prediction: Prediction, protocol: Protocol) -> None:
        self.video, self.truth, self.prediction, self.protocol = video, truth, prediction, protocol
        self.annotated = sorted(video.masks)
        self._predicted: dict[int, set[int]] = defaultdict(set)  # object -> frames
        self._values: dict[tuple[int, int], dict[str, float]] = {}  # by object and frame

    def add_frame(self, index: int, truth: FrameMasks) -> None:
        """A protocol picks frames once all are known. Meanwhile each object is measured where DAVIS would."""
        if predicted := self.prediction.read_objects(index, truth.size):
            for label in predicted.values():
                self._predicted[label].add(index)
            if index != self.annotated[-1]:
                for label in self.truth.labels - {0, VOID}:
                    self._measure(label, index, truth, predicted)

    def scores(self) -> tuple[list[ObjectScores], list[str]]:
        """And the names of the truth's objects that the protocol leaves out, or leaves no frame."""
        starts = self.protocol.objects(self.video, self.truth.shown)
        picked = {
            label: sorted(set(map(int, self.protocol.pick_frames(self._track(label, start)))))
            for label, start in starts.items()
        }
        self._refuse_faults(picked)
        self._measure_the_rest(picked)
        labels = [*starts, *sorted(self.truth.labels - {0, VOID, *starts})]
        tracks = [self._track(label, starts.get(label, 0)) for label in labels]
        scored = [self._object_scores(track, frames) for track in tracks if (frames := picked.get(track.label))]
        return scored, [self.protocol.object_name(track) for track in tracks if not picked.get(track.label)]

    def _measure(self, label: int, index: int, truth: FrameMasks, predicted: FrameMasks) -> None:
        mask = predicted.of(label)
        masks = MaskPair(truth.of(label), mask & ~truth.of(VOID) if self.video.void == "ignore" else mask)
        self._values[label, index] = self.protocol.measure(masks)
        if (label, index) not in self.truth.places:
            self.truth.places[label, index] = _place(masks)

    def _track(self, label: int, start: int) -> Track:
        visible = frozenset(index for index, labels in self.truth.shown.items() if label in labels)
        return Track(self.video, label, start, visible, frozenset(self._predicted[label]))

    def _refuse_faults(self, picked: dict[int, list[int]]) -> None:
        frames, folder = set().union(*picked.values()), self.video.masks[self.annotated[0]].parent
        if unlabelled := frames - self.video.masks.keys():
            stem = self.video.frames[min(unlabelled)].stem
            raise InputError(f"{folder}: has no mask for {stem}, which the protocol scores. Restore it.")
        if frames and self.prediction.is_the_truth(frames):
            cause = "holds the truth's own files, which would score 100"
            raise InputError(f"{self.prediction.folder}: {cause}. Give a method's.")
        if faults := self.prediction.faults(picked, self.truth.labels | picked.keys()):
            raise InputError(*faults)

    def _measure_the_rest(self, picked: dict[int, list[int]]) -> None:
        left = defaultdict(list)
        for label, frames in picked.items():
            for index in frames:
                if (label, index) not in self._values:
                    left[index].append(label)
        for index, labels in left.items():
            truth = self.video.read_objects(index)
            predicted = self.prediction.read_objects(index, truth.size)
            assert predicted, "its faults were refused"
            for label in labels:
                self._measure(label, index, truth, predicted)

    def _object_scores(self, track: Track, frames: list[int]) -> ObjectScores:
        rows = [self._values[track.label, index] for index in frames]
        values = {name: [float(row[name]) for row in rows] for name in rows[0]}
        means = self.protocol.means(values, track, frames) if "J" in values else {}
        if not means or not np.isfinite(list(means.values())).all() or means.keys() & RESERVED:
            raise InputError(
                f"{type(self.protocol).__name__}: gives the means {means} for {self.protocol.object_name(track)}. "
                f"Measure J on each frame, leave out a mean that is not finite, and name none {', '.join(RESERVED)}."
            )
        before = {index: previous for previous, index in pairwise(self.annotated)}
        return ObjectScores(
            name=self.protocol.object_name(track),
            video=self.video.name,
            label=track.label,
            group=self.protocol.group(track),
            first_frame=track.start,
            frames=frames,
            values=values,
            means={name: float(value) for name, value in means.items()},
            areas=[self.truth.places[track.label, index].area for index in frames],
            motions=[self._motion(track.label, before.get(index, -1), index) for index in frames],
        )

    def _motion(self, label: int, earlier: int, index: int) -> float | None:
        """Since the annotated frame before, per frame of the video."""
        then, now = self.truth.places.get((label, earlier)), self.truth.places[label, index]
        if not (then and then.centroid and now.centroid):
            return None
        return math.dist(then.centroid, now.centroid) / (index - earlier)


def _place(masks: MaskPair) -> _Place:
    if not masks.true_area:
        return _Place(0.0, None)
    (row, column), diagonal = masks.true_centroid(), math.hypot(*masks.truth.shape)
    return _Place(masks.true_area / masks.truth.size, (row / diagonal, column / diagonal))
