"""The frames that the report holds: which they are, and their pictures and masks in few bytes."""

import base64
import io
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image
from zlib_ng import zlib_ng

from vos_core.data.object_folders import FrameMasks, OverlappingMasks
from vos_core.data.video import Video
from vos_core.errors import InputError
from vos_core.reporting.frame_scores import ScoredObject
from vos_core.reporting.report.datasets import Dataset
from vos_core.reporting.runs import RunResult
from vos_core.scoring.predictions import Prediction, prediction_folders

MAX_FRAMES, MAX_MASKS = 160, 16_000
MAX_RUNS_WITH_ALL_SEEDS = 24  # of a data set; beyond it, masks are those of each cell's first seed
FRAMES_PER_VIDEO = 10  # at least: with more videos than that allows, the easiest are left out
AROUND_THE_FALL = range(-1, 3)  # from the last frame before J falls
MAX_SIDE, QUALITY = 480, 65  # pixels; JPEG


@dataclass(eq=False)
class ShownClip:
    """Some frames of one video."""

    video: str
    objects: list[ScoredObject]
    frames: np.ndarray  # all that are scored
    interest: np.ndarray  # of each: how far J is from 100, plus how far the runs are apart, for its worst object
    falls: np.ndarray  # of the mean J from each to the next, for the object that falls most
    indices: dict[int, int] = field(default_factory=dict)  # chosen frame -> its index in the video
    size: str = ""
    content: dict[str, Any] = field(default_factory=dict)  # for the page

    def choose(self, count: int) -> list[int]:
        """The sharpest fall, frame by frame; then the most telling frame in each equal stretch of the rest."""
        everything = np.arange(len(self.frames))
        fall = np.intersect1d(self.falls.argmax() + np.array(AROUND_THE_FALL), everything)[:count]
        stretches = np.array_split(np.setdiff1d(everything, fall), count - len(fall)) if count > len(fall) else []
        others = [stretch[self.interest[stretch].argmax()] for stretch in stretches if len(stretch)]
        return self.frames[sorted([*fall, *others])].tolist()


def shown_runs(dataset: Dataset) -> list[RunResult]:
    if len(dataset.runs) <= MAX_RUNS_WITH_ALL_SEEDS:
        return dataset.runs
    return [cell.runs_with("scored")[0] for cell in dataset.scored]


def held_frames(datasets: list[Dataset]) -> dict[Dataset, list[ShownClip]]:
    """Data sets share the caps equally. One whose videos are not at hand has no frames, and the scores still stand."""
    videos = {}
    for dataset in (dataset for dataset in datasets if dataset.runs):
        with suppress(InputError, OSError):
            videos[dataset] = dataset.runs[0].reader.videos(dataset.runs[0].score)
    held = {}
    for dataset in videos:
        runs = list({run.score: run for run in shown_runs(dataset)}.values())
        count = min(MAX_FRAMES, MAX_MASKS // len(runs)) // len(videos)
        held[dataset] = _read_clips(dataset, runs, videos[dataset], count) if count > 1 else []
    return held


def _read_clips(dataset: Dataset, runs: list[RunResult], videos: list[Video], count: int) -> list[ShownClip]:
    by_name = {video.name: video for video in videos}
    clips = sorted(_candidates(dataset, runs), key=lambda clip: -clip.interest.mean())
    clips = clips[: max(1, count // FRAMES_PER_VIDEO)]
    for clip in clips:
        with suppress(InputError, OSError, KeyError):
            _read_truth(clip, by_name[clip.video], count // len(clips))
    clips = [clip for clip in clips if clip.content]
    for run in runs if clips else ():
        with suppress(InputError, OSError), run.reader.predictions(run.score) as root:
            folders = dict(zip(by_name, prediction_folders(videos, root), strict=True))
            for clip in clips:
                prediction = Prediction(by_name[clip.video], folders[clip.video])
                masks = [prediction.read_objects(index, clip.size) for index in clip.indices.values()]
                clip.content["masks"][run.score] = [_packed(each, clip) for each in masks]
    return clips


def _candidates(dataset: Dataset, runs: list[RunResult]) -> Iterator[ShownClip]:
    scores = dataset.scores
    j = np.array([scores.values(run, "J") for run in runs])
    ends = np.cumsum([len(each.frames) for each in scores.objects])[:-1]
    by_video: dict[str, list[tuple[ScoredObject, np.ndarray]]] = {}
    for each, own in zip(scores.objects, np.split(j, ends, axis=1), strict=True):
        by_video.setdefault(each.video, []).append((each, own))
    for video, objects in by_video.items():
        frames = np.unique(np.concatenate([each.frames for each, _ in objects]))
        interest, falls = np.zeros((2, len(frames)))
        for each, own in objects:
            at = np.searchsorted(frames, each.frames)
            interest[at] = np.maximum(interest[at], 100 - own.mean(0) + np.ptp(own, axis=0))
            falls[at[:-1]] = np.maximum(falls[at[:-1]], -np.diff(own.mean(0)))
        yield ShownClip(video, [each for each, _ in objects], frames, interest, falls)


def _read_truth(clip: ShownClip, video: Video, count: int) -> None:
    """The first given mask, and then the chosen frames."""
    starts = [each.first_frame for each in clip.objects if each.first_frame is not None]
    given = min(starts, default=0)
    frames = sorted({given, *clip.choose(count - 1)})
    counted = sorted(video.masks)[-2 - len(clip.frames) : -1]  # how `FrameScores` numbers the frames of 0.2.0's scores
    clip.indices = {frame: frame if starts else counted[frame] for frame in frames}
    truths = [video.read_objects(index) for index in clip.indices.values()]
    clip.size = truths[0].size
    height, width = _shrunk(truths[0].labels).shape
    clip.content = {
        "width": width,
        "height": height,
        "given": given,
        "frames": frames,
        "names": [video.frames[index].stem for index in clip.indices.values()],
        "pictures": [_picture(video, index) for index in clip.indices.values()],
        "truth": [_packed(each, clip) for each in truths],
        "masks": {},
    }


def _step(pixels: np.ndarray) -> int:
    return math.ceil(max(pixels.shape[:2]) / MAX_SIDE)


def _shrunk(labels: np.ndarray) -> np.ndarray:
    return labels[:: _step(labels), :: _step(labels)]


def _picture(video: Video, index: int) -> str | None:
    if video.frames[index] == video.masks[index]:  # a truth with no frames
        return None
    rgb, content = video.read_frame(index), io.BytesIO()
    Image.fromarray(rgb).reduce(_step(rgb)).save(content, "JPEG", quality=QUALITY)
    return base64.b64encode(content.getvalue()).decode()


def _packed(masks: FrameMasks | None, clip: ShownClip) -> str | None:
    """A byte for each pixel, deflated. Where objects may overlap, each one's whole mask follows the labels."""
    if masks is None:
        return None
    wholes = [masks.of(each.label) for each in clip.objects] if isinstance(masks, OverlappingMasks) else []
    content = b"".join(_shrunk(layer).tobytes() for layer in (masks.labels, *wholes))
    return base64.b64encode(zlib_ng.compress(content)).decode()
