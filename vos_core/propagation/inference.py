"""The inference job: palette PNGs for every frame of a split. It resumes per video."""

import time
from pathlib import Path

from torch import Tensor

from vos_core.data.masks import write_mask
from vos_core.data.video import Video
from vos_core.files import atomic
from vos_core.models import weights
from vos_core.models.method import Method
from vos_core.models.runtime import Runtime
from vos_core.propagation.tracker import Tracker
from vos_core.study.context import Context
from vos_core.study.job import WEIGHTS
from vos_core.study.recipe import Infer
from vos_core.threads import map_ahead


def segment_video(tracker: Tracker, video: Video, folder: Path) -> None:
    """Decoding and writing run in threads, so that the device never waits for either."""

    def write(item: tuple[Path, Tensor]) -> None:
        write_mask(scratch / f"{item[0].stem}.png", item[1].cpu().numpy())

    given = video.given_masks()
    frames = map_ahead(video.read_frame, range(len(video.frames)))
    labels = (tracker.step(rgb, given.get(index)) for index, rgb in enumerate(frames))
    with atomic(folder) as scratch:
        scratch.mkdir()
        for _ in map_ahead(write, zip(video.frames, labels, strict=True)):
            pass


def weights_for(context: Context, position: int, video: Video) -> Path:
    if shards := context.settings.get("shards"):
        return context.parent(f"weights-{position % shards}") / f"{video.name}.safetensors"
    return context.parent("weights") / WEIGHTS if "weights" in context.job.parents else context.file("init")


def run(context: Context) -> None:
    runtime, rules = Runtime(**context.settings["numerics"]), Infer(**context.settings["infer"])
    videos = context.videos("given")
    total, done = sum(len(video.frames) for video in videos), 0
    loaded: dict[Path, Method] = {}
    timed_frames, seconds = 0, 0.0
    for position, video in enumerate(videos):
        if not (folder := context.folder / "masks" / video.name).exists():
            context.progress(done, total, "frames", video.name)
            if (path := weights_for(context, position, video)) not in loaded:
                loaded = {path: runtime.for_inference(weights.load(path, context.settings["model"]))}
            started = time.perf_counter()
            segment_video(Tracker(loaded[path], rules, runtime, context.site.compute.chunk), video, folder)
            timed_frames, seconds = timed_frames + len(video.frames), seconds + time.perf_counter() - started
        done += len(video.frames)
    context.progress(done, total, "frames")
    context.notes |= {"device": runtime.describe(), "frames_per_second": timed_frames / seconds if seconds else None}
