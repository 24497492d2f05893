"""A stage as a job: from its parent's weights, or its own last checkpoint, to a weights file."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import distributed

from vos_core.jobs.context import Context
from vos_core.jobs.job import WEIGHTS
from vos_core.jobs.weights_file import verify
from vos_core.models import weights
from vos_core.models.method import Method
from vos_core.runtime.runtime import Runtime
from vos_core.training.monitor import Monitor, summarise
from vos_core.training.pasting import with_pasting
from vos_core.training.trainer import Trainer, TrainingTask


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


def train(context: Context, task: TrainingTask, output: Path, model: Method | None = None) -> None:
    """`model` is the job's `first_model`, if the caller has needed it already."""
    if output.is_file():  # the job was stopped after its last step
        verify(output)
    else:
        _take_steps(context, task, output, first_model(context) if model is None else model)
    if not distributed.is_initialized() or distributed.get_rank() == 0:
        summarise(context, output, task.steps)


def _take_steps(context: Context, task: TrainingTask, output: Path, model: Method) -> None:
    runtime, micro_batch = Runtime.of_job(context), context.setup.compute.micro_batch
    learning = context.settings["train"]
    task = replace(task, sampler=with_pasting(task.sampler, learning["crop"], learning["paste"]))
    trainer = Trainer(model, task, context.settings, micro_batch, context.threads, runtime)
    monitor = Monitor(context, output, trainer)
    start = monitor.resume()
    for done, (loss, waited) in enumerate(trainer.steps(start), start + 1):
        monitor.after_step(done, loss, waited)
    if trainer.rank == 0:
        with trainer.result() as trained:
            weights.save(trained, context.settings["model"], output)
        monitor.close()
