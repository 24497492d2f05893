"""From independent object probabilities (K, H, W) to a label map, and to what is fed back. Always in fp32."""

from collections.abc import Iterable

import torch
from torch import Tensor

EPSILON = 1e-7


def constant_background(probabilities: Tensor) -> Tensor:
    return torch.full_like(probabilities[:1], 0.5)


def product_background(probabilities: Tensor) -> Tensor:
    """The chance that no object claims a pixel: (K, H, W) -> (1, H, W)."""
    return (1 - probabilities).prod(dim=0, keepdim=True)


def tracked_background(union: Tensor) -> Tensor:
    """`union` is the network's probability for all objects followed as one."""
    return 1 - union


def no_normalisation(background: Tensor, probabilities: Tensor) -> Tensor:
    return probabilities


def sum_normalisation(background: Tensor, probabilities: Tensor) -> Tensor:
    # A tracked background and every object can all be 0 at one pixel.
    return probabilities / (background + probabilities.sum(dim=0, keepdim=True)).clamp(min=EPSILON)


def logit_aggregation(background: Tensor, probabilities: Tensor) -> Tensor:
    return torch.cat([background, probabilities]).logit(EPSILON).softmax(dim=0)[1:]


NORMALISATIONS = {"none": no_normalisation, "sum": sum_normalisation, "logit": logit_aggregation}


def label(background: Tensor, probabilities: Iterable[Tensor], ids: Iterable[int]) -> Tensor:
    """The id of the likeliest (H, W) map, 0 for the background; ties go to the earliest. One map is held at a time."""
    best, labels = background, torch.zeros_like(background, dtype=torch.uint8)
    for object_id, probability in zip(ids, probabilities, strict=True):
        labels.masked_fill_(probability > best, object_id)
        best = torch.maximum(best, probability)
    return labels
