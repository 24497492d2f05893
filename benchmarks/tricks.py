"""Each hand-written trick of vos_core/runtime alone: on against off, with everything else tuned."""

import io
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import torch

from benchmarks.cases import Case, now
from benchmarks.models import ON_GPU, Table, case_of
from vos_core.data.masks import write_mask
from vos_core.propagation.tracker import Tracker
from vos_core.runtime.devices import fastest_precision
from vos_core.runtime.inference import default_tricks, for_inference
from vos_core.runtime.runtime import Runtime
from vos_core.runtime.training import training_tricks
from vos_core.runtime.tricks import Trick
from vos_core.study.recipe import Infer

CELLS = ("feel-ref", "stm-ref", "stm_fast")
LEAST_ROUNDS = 4
LEAST_SECONDS = 1.0  # for each variant


class Rate(NamedTuple):
    """Frames or samples per second."""

    wall: float
    cpu: float  # by the thread's CPU time, which other processes disturb less


def one_at_a_time(scratch: Path) -> Iterator[Table]:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    rows = [
        {"cell": cell, "precision": precision, **row}
        for cell in CELLS
        for precision in dict.fromkeys(["fp32", fastest_precision()])
        for row in compare(_case(scratch, cell, "infer", precision), scratch)
    ]
    yield "Each trick alone at `paper` size: frames per second" + ("" if ON_GPU else " on one thread"), rows
    if not ON_GPU and fastest_precision() == "bf16":
        rows = list(compare(_case(scratch, "feel-ref", "train", "bf16"), scratch))
        yield "Each trick alone in training FEELVOS at `paper` size: samples per second on one thread", rows


def compare(case: Case, scratch: Path) -> Iterator[dict[str, Any]]:
    """The default against variants that each switch one trick: off on a CPU, and on where none is the default."""
    default, tricks = _usual(case, case.runtime()), _applicable(case)
    if not tricks:
        return
    switched = [
        [other for other in default if other is not one] if one in default else [*default, one] for one in tricks
    ]
    usual, *rates = _interleaved([replace(case, tricks=variant) for variant in (default, *switched)], scratch)
    for trick, rate in zip(tricks, rates, strict=True):
        on, off = (usual, rate) if trick in default else (rate, usual)
        row = {"trick": trick.__name__.removeprefix("use_"), "off": off.wall, "on": on.wall}
        row["gain, %"] = round(100 * (on.wall / off.wall - 1))
        if not ON_GPU:
            row["gain by CPU time, %"] = round(100 * (on.cpu / off.cpu - 1))
        yield row


def _case(scratch: Path, cell: str, stage: str, precision: str) -> Case:
    case = case_of(scratch, "paper", cell, stage)
    settings = case.settings | {"numerics": {"precision": precision, "tuned": True}}
    return replace(case, settings=settings, threads=case.threads if ON_GPU else 1)


def _usual(case: Case, runtime: Runtime) -> list[Trick]:
    return default_tricks(runtime) if case.stage == "infer" else training_tricks(runtime)


def _applicable(case: Case) -> list[Trick]:
    """Those that are meant for this device, and find a layer to change in this model."""
    tricks = _usual(case, case.runtime())
    model, applicable = case.build(), []
    for trick in tricks:
        before = [type(layer) for layer in model.modules()]
        if [type(layer) for layer in model.apply(trick).modules()] != before:
            applicable.append(trick)
    return applicable


def _interleaved(cases: list[Case], scratch: Path) -> list[Rate]:
    """The cases take turns, so that a slow spell hits all. Each one's best round counts, which leaves out warm-up."""
    works = [_frames(case) if case.stage == "infer" else _steps(case, scratch) for case in cases]
    best, rounds, seconds = [Rate(0, 0)] * len(cases), 0, 0.0
    while rounds < LEAST_ROUNDS or seconds < LEAST_SECONDS * len(cases):
        for index, work in enumerate(works):
            wall, cpu = now(), time.thread_time()
            count = next(work)
            wall, cpu = now() - wall, time.thread_time() - cpu
            best[index] = Rate(max(best[index].wall, count / wall), max(best[index].cpu, count / cpu))
            seconds += wall if rounds else 0  # the first round builds the model
        rounds += 1
    return best


def _frames(case: Case) -> Iterator[int]:
    """From a JPEG to a PNG, one frame a round."""
    runtime, video = case.runtime(), case.video
    tracker = Tracker(for_inference(runtime, case.build()), Infer(**case.settings["infer"]), runtime)
    tracker.step(video.read_frame(0), video.read_mask(0))
    for frame in cycle(range(1, len(video.frames))):
        write_mask(io.BytesIO(), tracker.step(video.read_frame(frame)).cpu().numpy())
        yield 1


def _steps(case: Case, scratch: Path) -> Iterator[int]:
    return (samples for samples, _ in case.work(Path(tempfile.mkdtemp(dir=scratch))))
