"""The one training loop. A stage gives it a sampler and an unrolling rule."""

import time
import zlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from vos_core.data.video import Video
from vos_core.models import weights
from vos_core.models.method import Method
from vos_core.models.runtime import Runtime
from vos_core.study.context import Context
from vos_core.study.job import WEIGHTS
from vos_core.threads import map_ahead
from vos_core.training.clips import Sampler, Stack, collate, render
from vos_core.training.journal import Journal, summarise
from vos_core.training.objective import Objective, Unroll


@dataclass(frozen=True)
class Stage:
    sampler: Sampler
    unroll: Unroll
    steps: int
    stream: str  # names the stage's random numbers, so that one stage does not replay another's samples
    held_out: Sequence[Video] = ()


def first_model(context: Context) -> Method:
    settings = context.settings["model"]
    if "weights" in context.job.parents:
        return weights.load(context.parent("weights") / WEIGHTS, settings)
    if "init" in context.job.data:
        return weights.load(context.file("init"), settings)
    torch.manual_seed(context.settings["seed"])
    model = weights.build(settings)
    if "backbone" in context.job.parents:
        weights.load_imagenet(model, context.parent("backbone") / WEIGHTS)
    return model


def make_optimiser(model: Method, backbone_rate: float, runtime: Runtime) -> torch.optim.Adam:
    pretrained = {tensor for encoder in weights.encoders(model) for tensor in encoder.imagenet_tensors().values()}
    shares: dict[float, list[Tensor]] = {}
    for parameter in model.parameters():
        share = backbone_rate if parameter in pretrained else 1.0
        if parameter.requires_grad_(parameter.requires_grad and share > 0).requires_grad:
            shares.setdefault(share, []).append(parameter)
    return torch.optim.Adam([{"params": group, "share": share} for share, group in shares.items()], fused=runtime.tuned)


def poly_rate(rate: float, power: float, step: int, steps: int) -> float:
    return float(rate * (1 - step / steps) ** power)


def draw(stage: Stage, seed: int, step: int, indices: Sequence[int], at_once: int) -> list[list[Stack]]:
    """A sample depends on (seed, step, index) alone: not on restarts, workers or devices."""
    stream = zlib.crc32(stage.stream.encode())
    clips = [stage.sampler(np.random.default_rng([seed, stream, step, index])) for index in indices]
    return [collate(clips[start : start + at_once]) for start in range(0, len(clips), at_once)]


def accumulate(objective: nn.Module, parts: list[list[Stack]], scale: float, crop: int, runtime: Runtime) -> Tensor:
    """Add the gradient of `scale` times the summed loss, part by part, and return that loss."""
    total = torch.zeros((), device=runtime.device)
    for position, part in enumerate(parts):
        postpone = isinstance(objective, DistributedDataParallel) and position < len(parts) - 1
        batch = render(part, crop, runtime)
        with objective.no_sync() if postpone else nullcontext():  # type: ignore[operator]
            with runtime.autocast():
                loss = scale * objective(batch)
            loss.backward()
        total += loss.detach()
    return total


def train(context: Context, stage: Stage, output: Path) -> None:
    if not output.is_file():  # else the job was stopped after its last step
        _take_steps(context, stage, output)
    if not distributed.is_initialized() or distributed.get_rank() == 0:
        summarise(context, output)


def _take_steps(context: Context, stage: Stage, output: Path) -> None:
    settings, runtime = context.settings["train"], Runtime(**context.settings["numerics"])
    rank, world = (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
    model = runtime.for_training(first_model(context))
    optimiser = make_optimiser(model, settings["backbone_rate"], runtime)
    journal = Journal(context, output, model, optimiser, runtime, stage.steps, stage.held_out)
    steps = range(journal.resume(), stage.steps)
    objective: nn.Module = Objective(model, stage.unroll, settings["dice"])
    if world > 1:
        objective = DistributedDataParallel(objective, broadcast_buffers=False)

    indices = range(rank, settings["batch"], world)
    at_once = context.site.compute.micro_batch or len(indices)
    batches = map_ahead(
        lambda step: draw(stage, context.settings["seed"], step, indices, at_once), steps, context.threads
    )
    for step in steps:
        asked = time.perf_counter()
        parts = next(batches)
        waited = time.perf_counter() - asked
        for group in optimiser.param_groups:
            group["lr"] = group["share"] * poly_rate(settings["rate"], settings["poly_power"], step, stage.steps)
        optimiser.zero_grad()
        # For methods with dropout: their randomness too must survive a restart.
        torch.manual_seed(zlib.crc32(f"{context.settings['seed']} {stage.stream} {step} {rank}".encode()))
        # DistributedDataParallel averages over processes, so each one's sum is scaled up by their number.
        loss = accumulate(objective, parts, world / settings["batch"], settings["crop"], runtime)
        optimiser.step()
        journal.after_step(step + 1, loss, waited)
    if rank == 0:
        weights.save(model, context.settings["model"], output)
        journal.close()
