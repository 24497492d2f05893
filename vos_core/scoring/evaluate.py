"""Score predicted masks against the truth. Anything missing or unexpected is refused, never skipped."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from vos_core.data.images import size_of
from vos_core.data.masks import VOID, values_in
from vos_core.data.video import Video
from vos_core.errors import InputError
from vos_core.scoring.measures import j_and_f
from vos_core.scoring.predictions import Prediction, prediction_folders
from vos_core.scoring.scores import ObjectScores, Scores


@dataclass(frozen=True)
class _Outcome:
    objects: list[ObjectScores] = field(default_factory=list)
    has_late_objects: bool = False
    faults: tuple[str, ...] = ()


def score_videos(videos: list[Video], predictions: Path, workers: int = 1) -> Scores:
    """Score `<predictions>/<video>/<frame>.png` under the videos' own protocol, in `workers` processes."""
    folders = prediction_folders(videos, predictions)
    if (workers := min(workers, len(videos))) > 1:
        with ProcessPoolExecutor(workers) as pool:
            outcomes = list(pool.map(_try_video, videos, folders))
    else:
        outcomes = list(map(_try_video, videos, folders))
    if faults := [fault for outcome in outcomes for fault in outcome.faults]:
        raise InputError(*faults)
    objects = [scores for outcome in outcomes for scores in outcome.objects]
    return Scores(
        objects=[scores for scores in objects if scores.j],
        unscored=[scores.name for scores in objects if not scores.j],
        videos=len(videos),
        frames=sum(len(video.masks) for video in videos),
        protocol=_protocol(
            late=any(outcome.has_late_objects for outcome in outcomes),
            void_ignored=any(video.void == "ignore" for video in videos),
        ),
    )


def _protocol(late: bool, void_ignored: bool) -> str:
    """Named by what was done: with no late object, the `late` protocol is the DAVIS protocol."""
    changes = ["late objects scored from after their first mask"] * late + ["void pixels ignored"] * void_ignored
    return f"DAVIS measures with {' and '.join(changes)}" if changes else "DAVIS semi-supervised protocol"


def _try_video(video: Video, folder: Path) -> _Outcome:
    try:
        return _score_video(video, Prediction(video, folder))
    except InputError as error:
        return _Outcome(faults=error.faults)


def _score_video(video: Video, prediction: Prediction) -> _Outcome:
    """One pass, with one frame in memory: each object is measured from its first appearance, and trimmed afterwards."""
    annotated, faults = sorted(video.masks), list[str]()
    shown: dict[int, list[int]] = {}
    measured: dict[tuple[int, int], tuple[float, float]] = {}
    labels: set[int] = set()
    for index in annotated:
        try:
            truth = video.read_mask(index)
        except InputError as error:
            faults += error.faults
            continue
        predicted = prediction.read(index, size_of(truth))
        if predicted is not None and index != annotated[-1]:
            if video.void == "ignore":
                predicted = predicted * (truth != VOID)
            for label in labels - {0, VOID}:
                measured[label, index] = j_and_f(truth == label, predicted == label)
        values = values_in(truth)
        labels.update(values)
        shown[index] = [label for label in values if label not in (0, VOID)]
    if faults:
        raise InputError(*dict.fromkeys(faults))
    scored = video.scored_frames(shown)
    if faults := prediction.faults(set().union(*scored.values()), labels):
        raise InputError(*faults)
    objects = [
        ObjectScores(video.name, label, *([measured[label, index][part] for index in frames] for part in (0, 1)))
        for label, frames in scored.items()
    ]
    return _Outcome(objects, has_late_objects=any(frames != annotated[1:-1] for frames in scored.values()))
