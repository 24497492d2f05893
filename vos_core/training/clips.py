"""A training sample as the CPU draws it: frames, how to warp them, and which objects to follow."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from vos_core.data.masks import objects_in

NO_OBJECT = -1  # an id that no pixel has
PASTED = 256  # the id that a pasted object gets


class ClipSize(NamedTuple):
    crop: int
    frames: int = 3
    objects: int = 1

    @classmethod
    def of(cls, train: Mapping[str, Any]) -> Self:
        return cls(train["crop"], train["frames"], train["objects"])


class Clip(NamedTuple):
    frames: Sequence[np.ndarray]  # T frames of (H, W, 4): RGB and labels. The first is the reference.
    grids: Sequence[np.ndarray]  # T warps
    object_ids: Sequence[int]  # K
    pasted: Clip | None = None  # its first object is pasted over this clip
    distorted: Clip | None = None  # (T - 2) x K masks of (H, W, 1) that stand in for the previous masks
    mask_noise: np.ndarray | None = None  # (T - 2, K, h, w) fields that spoil the previous masks
    augmentation: Sequence[np.ndarray] = ()  # what each augmentation has drawn


Sampler = Callable[[Generator, float], Clip]  # from the sample's own generator, and the stage's progress


def choose_objects(rng: Generator, first: Sequence[int], frame: np.ndarray, grid: np.ndarray, count: int) -> list[int]:
    """`count` ids: `first`, then in random order the other objects that the grid sees of the frame, then NO_OBJECT."""
    chosen = list(first)
    if len(chosen) < count:
        left, top = np.floor(grid.min((0, 1))).clip(0).astype(int)
        right, bottom = np.ceil(grid.max((0, 1))).clip(0).astype(int)
        further = [object_id for object_id in objects_in(frame[top:bottom, left:right, 3]) if object_id not in chosen]
        chosen += rng.permutation(further).tolist()
    return (chosen + [NO_OBJECT] * count)[:count]
