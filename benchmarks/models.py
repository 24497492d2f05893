"""Inference and training through the Python interface, each against the plain baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from benchmarks.cases import Case, Figures, ceiling, measure
from benchmarks.videos import SIZES, write_video
from vos_core.data.cores import usable_cores
from vos_core.planning.estimate import Estimator
from vos_core.planning.plan import Plan, load_plan

CHECKOUT = Path(__file__).resolve().parents[1]
ON_GPU = torch.cuda.is_available()
METHODS = ("msk-ref", "feel-ref", "stm-ref")
TRAININGS = [*((cell, "train") for cell in METHODS), ("stm-bptt", "bptt"), ("stm-ft", "finetune")]
PAPER_STEPS = 154_000  # 50 epochs over the 98,600 annotated frames of DAVIS 2017 and YouTube-VOS 2018, in 32s
START_SECONDS = 10  # allowed for each job of the projection

Table = tuple[str, list[dict[str, Any]]]


@cache
def plan_of(scratch: Path, study: str) -> Plan:
    """Planned only, which needs no data."""
    settings = [f"results={scratch}/results", "youtube_vos=none", "precision=auto"]
    if study == "paper":
        settings.append(f"train={{epochs: null, steps: {PAPER_STEPS}}}")
    return load_plan(CHECKOUT, [CHECKOUT / f"workflow/studies/{study}.yaml"], settings)


def case_of(scratch: Path, study: str, cell: str, stage: str, side: int = 480, objects: int = 2) -> Case:
    plan = plan_of(scratch, study)
    settings = next(job for job in map(plan.graph.jobs.get, plan.jobs_of(cell)) if job.stage == stage).settings
    slow = study == "paper" and not ON_GPU
    if slow and stage != "infer":  # one sample fills a CPU
        settings = settings | {"train": settings["train"] | {"batch": 1}}
    video = write_video(scratch, side, objects, 400 if ON_GPU and stage == "infer" else 6 if slow else 24)
    return Case(stage, settings, video, min(8, usable_cores()), PAPER_STEPS, plan.study.compute.micro_batch)


def compared(names: Sequence[str], plain: Sequence[Figures], tuned: Sequence[Figures]) -> list[dict[str, Any]]:
    return [
        {
            "work": name,
            "plain": slow.per_second,
            "tuned": fast.per_second,
            "ratio": fast.per_second / slow.per_second,
            "plain GFLOP": slow.gflop,
            **({"tuned GFLOP": fast.gflop} if fast.gflop else {}),
            "% of ceiling": 100 * (fast.gflop or slow.gflop) * fast.per_second / ceiling(),
            "plain GB": slow.peak_gb,
            "tuned GB": fast.peak_gb,
        }
        for name, slow, fast in zip(names, plain, tuned, strict=True)
    ]


def inference(scratch: Path, study: str) -> Iterator[Table]:
    cells = [*METHODS, "stm_fast"] if study == "paper" else METHODS
    cases = {cell: case_of(scratch, study, cell, "infer") for cell in cells}
    if ON_GPU and study == "paper":  # on a CPU, the suite `sam2` times it
        cases["sam"] = case_of(scratch, "modern", "sam", "infer")
    baselines = [cases["stm-ref" if cell == "stm_fast" else cell].plain for cell in cases]
    figures = measure([*cases.values(), *baselines])
    rows = compared([*cases], figures[len(cases) :], figures[: len(cases)])
    yield f"Inference at `{study}` size: frames per second, 480p, 2 objects, files to files", rows


def training(scratch: Path, study: str) -> Iterator[Table]:
    projected = ON_GPU and study == "paper"
    others = [(cell, "train") for cell in ("feel-mi", "stm-mi", "stm_fast")] if projected else []
    cases = [case_of(scratch, study, cell, stage) for cell, stage in TRAININGS + others]
    uncompiled = [replace(case, compile=False) for case in cases[: len(METHODS)]] if ON_GPU else []
    figures = iter(measure([*cases, *uncompiled, *(case.plain for case in cases[: len(TRAININGS)])]))
    tuned, without_compiling, plain = (
        list(islice(figures, len(cases))),
        list(islice(figures, len(uncompiled))),
        [*figures],
    )
    names = [f"{cell}, {stage}" for cell, stage in TRAININGS + others]
    rows = compared(names[: len(plain)], plain, tuned[: len(plain)])
    rows += [{"work": name, "tuned": f.per_second} for name, f in list(zip(names, tuned, strict=True))[len(plain) :]]
    for row, fast in zip(rows, tuned, strict=True):
        row |= {"tuned GB": fast.peak_gb, "% waiting": 100 * fast.waiting}
        row |= {"first step s": fast.warm_up_seconds} if ON_GPU else {}
    for row, figure in zip(rows, without_compiling, strict=False):
        row["without compiling"] = figure.per_second
    yield f"Training at `{study}` size: samples per second, loading included", rows
    if projected:
        yield "The `paper` study, projected from the tuned rates", projection(plan_of(scratch, study), cases, tuned)


def scaling(scratch: Path, study: str) -> Iterator[Table]:
    counts, rows = (1, 3, 10), []
    for cell in METHODS:
        for side in SIZES:
            cases = [case_of(scratch, study, cell, "infer", side, objects) for objects in counts]
            # Each frame at its own size, or else the network would do the same work for all three.
            figures = measure([_at_resolution(case, side // 2 // 16 * 16) for case in cases])
            times = {f"{count} objects": 1000 / f.per_second for count, f in zip(counts, figures, strict=True)}
            rows.append({"work": f"{cell}, {side}p", **times, "GB at 10": figures[-1].peak_gb})
    yield f"Inference at `{study}` size, working at half of each frame's side: ms per frame", rows


def _at_resolution(case: Case, resolution: int) -> Case:
    model = case.settings["model"]
    model = model | {"network": model["network"] | {"resolution": resolution}}
    return replace(case, settings=case.settings | {"model": model})


class Rates:
    """The estimator's probe, from measured trainings. A model that was not timed takes its method's slowest rate."""

    start_seconds = START_SECONDS

    def __init__(self, cases: Sequence[Case], figures: Sequence[Figures]) -> None:
        self.measured = list(zip(cases, figures, strict=True))

    def step_seconds(self, settings: dict[str, Any], bptt: bool) -> float:
        model = settings["model"]
        of_method = [(c, f) for c, f in self.measured if c.settings["model"]["method"] == model["method"]]
        same = [(c, f) for c, f in of_method if c.settings["model"] == model and (c.stage == "bptt") == bptt]
        rate = min(f.per_second for _, f in same or of_method)
        return settings["train"]["batch"] / rate * (2 if bptt and not same else 1)  # BPTT predicts twice

    def frame_seconds(self, settings: dict[str, Any], size: tuple[int, int], objects: float) -> float:
        return 1 / 25  # a generous allowance: all inference is a small part

    def decode_seconds(self, size: tuple[int, int]) -> float:
        return 0

    def weights_bytes(self, settings: dict[str, Any]) -> int:
        return 0


def projection(plan: Plan, cases: Sequence[Case], figures: Sequence[Figures]) -> list[dict[str, Any]]:
    estimator, hours = Estimator(plan, Rates(cases, figures)), {}
    for job in (job for job in plan.graph.jobs.values() if "model" in job.settings):
        name = job.settings["model"]["method"]
        hours[name] = hours.get(name, 0) + estimator.cost(job).seconds / 3600
    return [{"work": name, "GPU-hours": value} for name, value in (hours | {"all": sum(hours.values())}).items()]
