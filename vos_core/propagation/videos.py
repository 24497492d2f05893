"""Any tracker over a split's videos, to palette PNGs. It resumes per video."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from torch import Tensor

from vos_core.data.masks import write_mask
from vos_core.data.video import Video
from vos_core.files import atomic
from vos_core.jobs.context import Context
from vos_core.runtime.runtime import fetch
from vos_core.threads import map_ahead

Labels = Tensor | np.ndarray
Step = Callable[[np.ndarray, np.ndarray | None], Labels]  # frame, any objects given there -> labels
Steps = Callable[[np.ndarray, np.ndarray | None], Sequence[Labels]]  # the same for several trackers


def alone(step: Step) -> Steps:
    return lambda rgb, given: [step(rgb, given)]


def segment_video(step: Step, video: Video, folder: Path, threads: int = 1) -> None:
    with atomic(folder) as scratch:
        _write_masks(alone(step), video, [scratch], threads)


def segment_split(context: Context, start: Callable[[int, Video, list[Context]], Steps]) -> None:
    """For the job and its siblings. `start` is told which of them still lack the video."""
    videos, jobs = context.videos("given"), [context, *context.siblings]
    total, done = sum(len(video.frames) for video in videos), 0
    for position, video in enumerate(videos):
        if lacking := [job for job in jobs if not (job.folder / "masks" / video.name).exists()]:
            with ExitStack() as stack:
                for job in lacking:
                    job.progress(done, total, "frames", video.name)
                folders = [stack.enter_context(atomic(job.folder / "masks" / video.name)) for job in lacking]
                for name, part in video.apart().items():
                    steps = start(position, part, lacking)
                    _write_masks(steps, part, [folder / name for folder in folders], context.threads)
        done += len(video.frames)
    for job in jobs:
        job.progress(done, total, "frames")


def _write_masks(steps: Steps, video: Video, folders: list[Path], threads: int) -> None:
    """Decoding and writing run in threads, so that the device never waits for either."""

    def write(item: tuple[Path, list[Callable[[], np.ndarray]]]) -> None:
        frame, fetched = item
        for folder, labels in zip(folders, fetched, strict=True):
            write_mask(folder / f"{frame.stem}.png", labels())

    for folder in folders:
        folder.mkdir(parents=True)
    given = video.given_masks()
    frames = map_ahead(video.read_frame, range(len(video.frames)), threads)
    fetched = ([fetch(labels) for labels in steps(rgb, given.get(index))] for index, rgb in enumerate(frames))
    for _ in map_ahead(write, zip(video.frames, fetched, strict=True), threads):
        pass
