"""Histogram back-projection. A network needs a long training to learn to compare two images that are only stacked."""

import torch
import torch.nn.functional as F
from torch import Tensor

from vos_core.models.decoder import STRIDE

LEVELS = 8  # of each of red, green and blue
UNSEEN = 1e-3  # colours much rarer than this, on the object and off it, say nothing


def colour_bins(images: Tensor) -> Tensor:
    """(B, 3, H, W) in 0..1 -> (B, bins, h, w): each cell's colour, shared between the eight nearest bins."""
    levels = torch.arange(LEVELS, device=images.device).view(-1, 1, 1)
    distances = (LEVELS - 1) * F.avg_pool2d(images, STRIDE)[:, :, None] - levels
    red, green, blue = (1 - distances.abs()).clamp(min=0).unbind(1)
    return (red[:, :, None, None] * green[:, None, :, None] * blue[:, None, None]).flatten(1, 3)


def colour_map(bins: Tensor, past_bins: Tensor, past_masks: Tensor) -> Tensor:
    """(B, K, h, w): from -1 where a colour was only seen off the object, to 1 where only on it."""
    covered = F.avg_pool2d(past_masks, STRIDE)
    on, off = (_histogram(past_bins, weights) for weights in (covered, 1 - covered))
    return torch.einsum("bkc,bchw->bkhw", (on - off) / (on + off + UNSEEN), bins)


def _histogram(bins: Tensor, weights: Tensor) -> Tensor:
    # One cell more, so that the faint remains of a lost object's soft mask do not count as an object.
    return torch.einsum("bkhw,bchw->bkc", weights, bins) / (1 + weights.sum((2, 3))[..., None])
