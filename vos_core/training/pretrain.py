"""Pretraining on stills: one image is warped anew for each frame, and another image's object is pasted over it."""

from functools import partial

import numpy as np
from numpy.random import Generator

from vos_core.jobs.context import Context
from vos_core.jobs.job import WEIGHTS
from vos_core.training.clips import NO_OBJECT, PASTED, Clip, ClipSize, choose_objects
from vos_core.training.job import train
from vos_core.training.objective import from_true_masks
from vos_core.training.pasting import aside
from vos_core.training.trainer import TrainingTask
from vos_core.training.training_set import Part, TrainingSet, packed_videos, stage_steps, training_parts
from vos_core.training.warps import box_of, random_affine, random_crop, random_spline

PASTE_CHANCE = 0.75


def warped_still(training_set: TrainingSet, size: ClipSize, rng: Generator, *, pasted: bool) -> Clip:
    anchor = training_set.draw(rng)
    frame = anchor.video.read(anchor.position)
    box = box_of(mask := anchor.mask(frame))
    window = random_crop(rng, mask, size.crop)
    if pasted:
        window = aside(window, size.crop * rng.uniform(-1, 1, 2))

    def warp() -> np.ndarray:
        grid = random_affine(rng, window, box, shift=0.1, scale=0.1, degrees=20, shear=10)
        return random_spline(rng, grid, box) if rng.random() < 1 / 3 else grid

    return Clip([frame] * size.frames, [warp() for _ in range(size.frames)], [anchor.object_id])


def sample_still(training_set: TrainingSet, size: ClipSize, rng: Generator, progress: float) -> Clip:
    """With several objects, the pasted one is followed too: most stills have only one of their own."""
    still = warped_still(training_set, size, rng, pasted=False)
    pasted = warped_still(training_set, size, rng, pasted=True)
    if rng.random() < PASTE_CHANCE:
        first = [*still.object_ids, PASTED]
    else:
        first, pasted = [*still.object_ids], pasted._replace(object_ids=[NO_OBJECT])
    object_ids = choose_objects(rng, first, still.frames[0], still.grids[0], size.objects)
    return still._replace(object_ids=object_ids, pasted=pasted)


def run(context: Context) -> None:
    if "stills" in context.job.parents:
        parts = [Part(packed_videos(context, "stills"))]
    else:
        print("The study has no stills: pretraining on single frames of the training videos.", flush=True)
        parts = training_parts(context)
    sampler = partial(sample_still, TrainingSet(parts), ClipSize.of(context.settings["train"]))
    train(context, TrainingTask(sampler, from_true_masks, stage_steps(context), "pretrain"), context.folder / WEIGHTS)
