"""Score predicted masks against the truth. Anything missing or unexpected is refused, never skipped."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path

from vos_core.component import Choice, create, declared_settings, name_of
from vos_core.data.benchmarks import TITLES
from vos_core.data.video import DESCRIBED_VIDEOS, Video, more_videos
from vos_core.errors import InputError
from vos_core.scoring.archive import unpacked
from vos_core.scoring.predictions import Prediction, prediction_folders
from vos_core.scoring.protocols.protocol import Protocol
from vos_core.scoring.scores import ObjectScores, Scores
from vos_core.scoring.video_scores import VideoScorer, read_video


@dataclass(frozen=True)
class _Outcome:
    """Of one video and one folder of predictions."""

    objects: list[ObjectScores] = field(default_factory=list)
    unscored: list[str] = field(default_factory=list)
    read: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()


def score_videos(videos: list[Video], predictions: Path, workers: int = 1, protocol: Choice | None = None) -> Scores:
    """Score a folder or zip of predictions in `workers` processes; by default under the data set's own protocol."""
    return score_folders(videos, [predictions], workers, protocol)[0]


def score_folders(
    videos: list[Video], predictions: Sequence[Path], workers: int = 1, protocol: Choice | None = None
) -> list[Scores]:
    """The same for several, decoding the truth once."""
    choice = protocol or videos[0].protocol
    rules: Protocol = create("protocol", choice)
    with ExitStack() as stack:
        roots = [stack.enter_context(unpacked(path)) for path in predictions]
        folders = list(zip(*(prediction_folders(videos, root) for root in roots), strict=True))
        order = sorted(range(len(videos)), key=lambda position: -len(videos[position].masks))  # no long one comes last
        tasks = [(rules, videos[position], folders[position], position < DESCRIBED_VIDEOS) for position in order]
        workers = min(workers, len(videos))
        forked = get_context("fork")  # workers then have a user's protocol, and need no guarded __main__
        run = stack.enter_context(ProcessPoolExecutor(workers, forked)).map if workers > 1 else map
        done = dict(zip(order, run(_score_video, *zip(*tasks, strict=True)), strict=True))
        by_folder = list(zip(*(done[position] for position in range(len(videos))), strict=True))
        if faults := [fault for outcomes in by_folder for outcome in outcomes for fault in outcome.faults]:
            raise InputError(*dict.fromkeys(faults))
    return [
        _gathered(outcomes, videos, rules, choice, root, path)
        for outcomes, root, path in zip(by_folder, roots, predictions, strict=True)
    ]


def _gathered(
    outcomes: Sequence[_Outcome], videos: list[Video], protocol: Protocol, choice: Choice, root: Path, given: Path
) -> Scores:
    """`root` is where the `given` folder or zip was read."""
    objects = [scores for outcome in outcomes for scores in outcome.objects]
    measures = {name: text for name, text in protocol.measures.items() if any(name in each.means for each in objects)}
    if (leading := next(iter(protocol.measures))) not in measures:
        raise InputError(
            f"{given}: no object has a score for {leading}, the first of the `measures` of {type(protocol).__name__}."
        )
    read = [line.replace(str(root), str(given)) for outcome in outcomes for line in outcome.read]
    return Scores(
        objects=objects,
        unscored=[name for outcome in outcomes for name in outcome.unscored],
        videos=len(videos),
        frames=sum(len(video.masks) for video in videos),
        protocol=_described(protocol, choice, videos, objects),
        measures=measures,
        read=read + more_videos(len(videos)),
    )


def _described(protocol: Protocol, choice: Choice, videos: list[Video], objects: list[ObjectScores]) -> str:
    """By what was done: with no late object, the `late` protocol is the DAVIS protocol."""
    name, first = name_of(choice), {video.name: min(video.masks) for video in videos}
    title = vars(type(protocol)).get("title") or f"{type(protocol).__name__} protocol"  # never its parent's
    changes = [f"{key} {getattr(protocol, key)}" for key in declared_settings(type(protocol))]
    is_davis = name in ("davis", "late")
    if is_davis and any(scores.first_frame > first[scores.video] for scores in objects):
        changes.append("late objects scored from after their first mask")
    if any(video.void == "ignore" for video in videos):
        changes.append("void pixels ignored")
    words = f"{'DAVIS measures' if is_davis else title} with {' and '.join(changes)}" if changes else title
    benchmark = videos[0].benchmark
    if benchmark == "mose2" and is_davis and not changes:  # the two versions look alike
        return f"{words}, which is MOSEv1's but not MOSEv2's"
    return f"{words}, not {TITLES[benchmark]}'s own protocol" if benchmark and benchmark != name else words


def _score_video(protocol: Protocol, video: Video, folders: Sequence[Path], describe: bool) -> list[_Outcome]:
    try:
        scorers = read_video(video, [Prediction(video, folder) for folder in folders], protocol)
    except InputError as error:
        return [_Outcome(faults=error.faults) for _ in folders]
    return [_outcome(scorer, describe) for scorer in scorers]


def _outcome(scorer: VideoScorer, describe: bool) -> _Outcome:
    video, prediction = scorer.video, scorer.prediction
    try:
        objects, unscored = scorer.scores()
        if not describe:
            return _Outcome(objects, unscored)
        of_truth = f"Truth of {video.name}: {video.describe(scorer.truth.shown)}"
        return _Outcome(objects, unscored, (of_truth, f"  {prediction.folder}: {prediction.describe()}"))
    except InputError as error:
        return _Outcome(faults=error.faults)
