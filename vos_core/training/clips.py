"""Clips: described on the CPU as frames and warps, then rendered as a batch on the training device."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from vos_core.data.masks import VOID
from vos_core.models.runtime import Runtime


class Layer(NamedTuple):
    frames: Sequence[np.ndarray]  # T frames of (H, W, 4): RGB and labels
    grids: Sequence[np.ndarray]  # T warps
    object_id: int


Clip = list[Layer]  # the first layer holds the object to follow; later layers' objects are pasted over it
Sampler = Callable[[Generator], Clip]


class Stack(NamedTuple):
    """One layer of several clips, padded to one size."""

    frames: np.ndarray  # (B, T, H, W, 4)
    grids: np.ndarray  # (B, T, GRID, GRID, 2), from -1 to 1 over the padded frame
    object_ids: np.ndarray


class Batch(NamedTuple):
    images: Tensor  # (T, B, 3, crop, crop) in 0..1
    masks: Tensor  # (T, B, 1, crop, crop), as are the rest
    others: Tensor
    void: Tensor


def collate(clips: Sequence[Clip]) -> list[Stack]:
    stacks = []
    for layers in zip(*clips, strict=True):
        height, width = np.max([frame.shape[:2] for layer in layers for frame in layer.frames], axis=0)
        frames = np.zeros((len(layers), len(layers[0].frames), height, width, 4), np.uint8)
        for padded, layer in zip(frames, layers, strict=True):
            for target, frame in zip(padded, layer.frames, strict=True):
                target[: frame.shape[0], : frame.shape[1]] = frame
        grids = 2 * np.array([layer.grids for layer in layers]) / (width, height) - 1
        stacks.append(Stack(frames, grids.astype(np.float32), np.array([layer.object_id for layer in layers])))
    return stacks


def render(stacks: Sequence[Stack], crop: int, runtime: Runtime) -> Batch:
    batch = _warp(stacks[0], crop, runtime)
    for stack in stacks[1:]:
        images, pasted, _, _ = _warp(stack, crop, runtime)
        hidden = [mask * (1 - pasted) for mask in (batch.masks, batch.others, batch.void)]
        batch = Batch(torch.lerp(batch.images, images, pasted), hidden[0], hidden[1] + pasted, hidden[2])
    images = batch.images.flatten(0, 1).contiguous(memory_format=runtime.layout).unflatten(0, batch.images.shape[:2])
    return batch._replace(images=images)


def _warp(stack: Stack, crop: int, runtime: Runtime) -> Batch:
    frames, grids, object_ids = (runtime.tensor(array) for array in stack)
    pixels = frames.flatten(0, 1).permute(0, 3, 1, 2).float()
    coarse = grids.flatten(0, 1).permute(0, 3, 1, 2)
    grid = F.interpolate(coarse, (crop, crop), mode="bilinear", align_corners=True).permute(0, 2, 3, 1)

    def sample(maps: Tensor, mode: str) -> Tensor:
        return F.grid_sample(maps, grid, mode, align_corners=False).unflatten(0, frames.shape[:2]).transpose(0, 1)

    labels = sample(pixels[:, 3:], "nearest")
    own, void = labels == object_ids.view(-1, 1, 1, 1), labels == VOID
    others = (labels > 0) & ~own & ~void
    return Batch(sample(pixels[:, :3], "bilinear") / 255, own.float(), others.float(), void.float())
