"""One piece of work to time, with the settings that a study gives its job. Each runs in a process of its own."""

import gc
import inspect
import math
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import cv2
import torch

from vos_core.data.cores import usable_cores
from vos_core.data.packed import open_packed, pack
from vos_core.data.video import Video
from vos_core.models import weights
from vos_core.models.method import Method
from vos_core.propagation.tracker import Tracker
from vos_core.propagation.videos import segment_video
from vos_core.runtime.cuda_graphs import EAGER_CALLS
from vos_core.runtime.inference import for_inference
from vos_core.runtime.meters import flop_counter
from vos_core.runtime.runtime import Runtime
from vos_core.runtime.tricks import Trick
from vos_core.study.recipe import Infer
from vos_core.training.bptt import from_own_predictions, sample_sequence
from vos_core.training.clips import ClipSize, Sampler
from vos_core.training.finetune import given_objects, sample_first_frame
from vos_core.training.objective import Unroll, from_true_masks
from vos_core.training.offline import sample_clip
from vos_core.training.trainer import Trainer, TrainingTask
from vos_core.training.training_set import Part, TrainingSet

PLAIN = {"precision": "fp32", "tuned": False}
TRAINING_SECONDS = 2
WARM_UP_FRAMES = 32  # until SAM's memory is full, and its calls are recorded


@dataclass(frozen=True)
class Figures:
    per_second: float  # frames, or samples
    waiting: float  # share of the time
    peak_gb: float  # of the GPU, or else of the process
    warm_up_seconds: float
    gflop: float  # per frame or sample, in convs and matrix products


@dataclass(frozen=True)
class Case:
    stage: str
    settings: dict[str, Any]
    video: Video
    threads: int
    steps: int = 0  # of the whole stage
    micro_batch: int | None = None
    compile: bool = True  # in training on a GPU, as the `paper` study does
    tricks: Sequence[Trick] | None = None  # None is the runtime's own choice

    @property
    def plain(self) -> Case:
        return replace(self, settings=self.settings | {"numerics": PLAIN})

    @property
    def steps_until_recorded(self) -> int:
        if self.stage == "infer":
            return 0
        batch = self.settings["train"]["batch"]
        return math.ceil(EAGER_CALLS * (self.micro_batch or batch) / batch)

    def runtime(self) -> Runtime:
        return Runtime(**self.settings["numerics"], cuda_graphs=True, compile=self.compile, tricks=self.tricks)

    def work(self, scratch: Path) -> Iterator[tuple[int, float]]:
        """Endless rounds, each giving its number of frames or samples, and the seconds that it waited for data."""
        return self._segment_videos(scratch) if self.stage == "infer" else self._train(scratch)

    def build(self) -> Method:
        torch.manual_seed(0)
        return weights.build(self.settings["model"])

    def _segment_videos(self, scratch: Path) -> Iterator[tuple[int, float]]:
        runtime = self.runtime()
        model = for_inference(runtime, self.build())
        first = replace(self.video, frames=self.video.frames[:WARM_UP_FRAMES])
        for video in chain([first], repeat(self.video)):
            tracker = Tracker(model, Infer(**self.settings["infer"]), runtime)
            segment_video(tracker.step, video, Path(tempfile.mkdtemp(dir=scratch), "masks"), self.threads)
            yield len(video.frames), 0

    def _train(self, scratch: Path) -> Iterator[tuple[int, float]]:
        task = TrainingTask(*self._sampler_and_unroll(scratch), self.steps, "")
        trainer = Trainer(self.build(), task, self.settings, self.micro_batch, self.threads, self.runtime())
        for _, waited in trainer.steps():
            yield self.settings["train"]["batch"], waited

    def _sampler_and_unroll(self, scratch: Path) -> tuple[Sampler, Unroll]:
        size, resolution = ClipSize.of(self.settings["train"]), self.settings["model"]["network"]["resolution"]
        if self.stage == "finetune":
            objects = given_objects(self.build(), [self.video])
            return partial(sample_first_frame, objects, size, bend=self.settings["bend"]), from_true_masks
        pack([self.video], resolution, scratch, budget_bytes=1e9, workers=1, progress=lambda done: None)
        training_set = TrainingSet([Part(open_packed(scratch, list), max_gap=3)], size.frames)
        if self.stage == "bptt":
            return partial(sample_sequence, training_set, size), from_own_predictions
        return partial(sample_clip, training_set, size), from_true_masks


def measure(cases: Sequence[Case]) -> list[Figures]:
    """Cases are timed one at a time. With a GPU they first all compile side by side, which takes the longest."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    at_once = len(cases) if torch.cuda.is_available() else 1
    with context.Manager() as manager, ProcessPoolExecutor(at_once, context, max_tasks_per_child=1) as pool:
        return list(pool.map(partial(_measure, manager.Barrier(at_once), manager.Lock()), cases))


def _measure(all_ready: Any, turn: Any, case: Case) -> Figures:
    on_gpu = torch.cuda.is_available()
    recorded, counter = on_gpu and case.settings["numerics"]["tuned"], flop_counter()
    torch.set_num_threads(case.threads)
    cv2.setNumThreads(case.threads)
    with tempfile.TemporaryDirectory() as scratch:
        work, started = case.work(Path(scratch)), time.perf_counter()
        with suppress(Exception):  # the others may have filled the GPU; any other error comes again in its turn
            if recorded:
                next(work)
        warm_up_seconds = time.perf_counter() - started
        if inspect.getgeneratorstate(work) == inspect.GEN_CLOSED:
            work = case.work(Path(tempfile.mkdtemp(dir=scratch)))
        _free_memory()
        all_ready.wait()
        with turn:
            with nullcontext() if recorded else counter:  # it cannot see into a recording
                counted, _ = next(work)
            for _ in range(case.steps_until_recorded if recorded else 0):
                next(work)
            started, rounds = now(), [next(work)]
            while time.perf_counter() - started < TRAINING_SECONDS and case.stage != "infer":
                rounds.append(next(work))
            seconds, (count, waited) = now() - started, map(sum, zip(*rounds, strict=True))
            peak = torch.cuda.memory_reserved() if on_gpu else 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            work.close()
            _free_memory()
    return Figures(
        count / seconds, waited / seconds, peak / 1e9, warm_up_seconds, counter.get_total_flops() / counted / 1e9
    )


def _free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


@cache
def ceiling() -> float:
    """GFLOP per second of a large matrix product, in the fastest precision and with all the threads of any case."""
    torch.set_num_threads(min(8, usable_cores()))
    runtime, side = Runtime(), 8192 if torch.cuda.is_available() else 2048
    kind = torch.bfloat16 if runtime.precision == "bf16" else torch.float32
    matrix, times = torch.randn(side, side, dtype=kind, device=runtime.device), []
    for _ in range(6):
        started = now()
        matrix @ matrix
        times.append(now() - started)
    return 2 * side**3 / min(times) / 1e9


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()
