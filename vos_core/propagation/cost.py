"""The job that measures a cell's inference: its parameters, arithmetic, memory and speed."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from vos_core.component import instantiate
from vos_core.data.masks import objects_in
from vos_core.data.video import Video
from vos_core.jobs.context import Context
from vos_core.models import weights
from vos_core.models.hardware import find_device
from vos_core.propagation.inference import weights_for
from vos_core.propagation.tracker import Tracker
from vos_core.propagation.videos import Step
from vos_core.runtime.devices import describe
from vos_core.runtime.inference import for_inference
from vos_core.runtime.meters import LoadMeter, MemoryMeter, RunningFlops
from vos_core.runtime.runtime import Runtime, fetch
from vos_core.study.recipe import Infer

WARM_UP_FRAMES = 5  # of each video, since each size and number of objects has kernels of its own
UNCOUNTED = nullcontext()

NewTracker = Callable[[], Step]


class Clip(NamedTuple):
    video: Video
    length: int

    @property
    def indices(self) -> range:
        """From the first given mask on: before it there is nothing to track."""
        return range(min(self.video.given_masks()), len(self.video.frames))[: self.length]


def of_method(context: Context) -> None:
    """Weights do not change the work, so with per-video fine-tuning the first video's stand for all."""
    runtime, rules = Runtime.of_job(context), Infer(**context.settings["infer"])
    path, memory = weights_for(context, 0, context.videos("given")[0]), MemoryMeter(runtime.device)

    def trackers_on(runtime: Runtime) -> NewTracker:
        model = weights.load(path, context.settings["model"])
        context.notes["parameters"] = sum(tensor.numel() for tensor in model.parameters())
        model = for_inference(runtime, model)
        return lambda: Tracker(model, rules, runtime, context.setup.compute.chunk).step

    _time(context, trackers_on(runtime), memory, whole_warm_up=runtime.has_graphs)
    context.notes |= {"precision": runtime.precision, "cuda_graphs": runtime.has_graphs}
    # The architecture's own arithmetic, whatever a device's tricks save of it.
    _count(context, trackers_on(replace(runtime, tricks=(), cuda_graphs=False)))


def of_tracker(context: Context) -> None:
    def new_tracker() -> Step:
        return instantiate(context.settings["tracker"], context.settings["options"]).step

    _time(context, new_tracker, MemoryMeter(find_device()))
    _count(context, new_tracker)


def _clips(context: Context) -> list[Clip]:
    """Evenly spaced in the split, and the same for every cell."""
    videos, wanted = context.videos("given"), context.settings["timing"]
    count = min(wanted["videos"], len(videos))
    return [Clip(videos[position * len(videos) // count], wanted["frames"]) for position in range(count)]


def _time(context: Context, new_tracker: NewTracker, memory: MemoryMeter, whole_warm_up: bool = False) -> None:
    """CUDA graphs need a `whole_warm_up`: they are recorded late in a clip, once the memory has stopped growing."""
    clips = _clips(context)
    for clip in clips:
        _track(new_tracker, clip if whole_warm_up else clip._replace(length=min(WARM_UP_FRAMES, clip.length)))
    load, seconds = LoadMeter(), 0.0
    for position, clip in enumerate(clips):
        context.progress(position, 2 * len(clips), "clips", "timing")
        seconds += _track(new_tracker, clip)
    was_busy, frames = load.machine_was_busy(), sum(len(clip.indices) for clip in clips)
    objects = [{label for mask in clip.video.given_masks().values() for label in objects_in(mask)} for clip in clips]
    sizes = ["{1}\N{MULTIPLICATION SIGN}{0}".format(*clip.video.read_frame(0).shape) for clip in clips]
    context.notes |= {
        "frames_per_second": frames / seconds,
        "machine_was_busy": was_busy,
        "peak_memory_gb": memory.peak_bytes() / 1e9,
        "device": describe(memory.device),
        "videos": len(clips),
        "frames": frames,
        "objects": round(sum(map(len, objects)) / len(clips), 1),
        "frame_size": ", ".join(dict.fromkeys(sizes)),
    }


def _track(new_tracker: NewTracker, clip: Clip, counter: AbstractContextManager[Any] = UNCOUNTED) -> float:
    """The seconds from decoded frames to their labels on the host. Objects go apart where inference takes them so."""
    seconds, indices = 0.0, clip.indices
    for part in clip.video.apart().values():
        step, given = new_tracker(), part.given_masks()
        for index in indices:
            rgb, started = part.read_frame(index), time.perf_counter()
            with counter:
                fetch(step(rgb, given.get(index)))()
            seconds += time.perf_counter() - started
    return seconds


def _count(context: Context, new_tracker: NewTracker) -> None:
    clips, counter = _clips(context), RunningFlops()
    for position, clip in enumerate(clips):
        context.progress(len(clips) + position, 2 * len(clips), "clips", "counting")
        with torch.no_grad():
            _track(new_tracker, clip, counter)
    if counter.total:  # a tracker that does not use torch has none to count
        context.notes["gflop_per_frame"] = counter.total / context.notes["frames"] / 1e9
