"""Objects pasted between clips. A few dozen videos are soon learned by heart; their mixtures are not."""

import numpy as np
from numpy.random import Generator

from vos_core.training.clips import NO_OBJECT, PASTED, Clip, Sampler


def with_pasting(sampler: Sampler, crop: int, chance: float) -> Sampler:
    """Half of the mixed clips have their object over another clip, and half have that clip's object over theirs."""

    def sample(rng: Generator, progress: float) -> Clip:
        clip = sampler(rng, progress)
        if rng.random() >= chance:  # in a batch, all clips have something to paste, or none has
            return clip._replace(pasted=clip.pasted or Clip(clip.frames, clip.grids, [NO_OBJECT]))
        other = sampler(rng, progress)
        if rng.random() < 0.5:
            object_ids = [PASTED] + [NO_OBJECT] * (len(clip.object_ids) - 1)
            return Clip(other.frames, other.grids, object_ids, _first_object(clip), clip.distorted)
        shift = crop * rng.uniform(-1, 1, 2)
        return clip._replace(pasted=_first_object(other)._replace(grids=[aside(grid, shift) for grid in other.grids]))

    return sample if chance else sampler


def aside(window: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """A window that shows its object at half size and shifted, so that it seldom hides the whole of another."""
    middle = window.mean((0, 1))
    return middle + 2 * (window - middle) + shift


def _first_object(clip: Clip) -> Clip:
    return Clip(clip.frames, clip.grids, clip.object_ids[:1])
