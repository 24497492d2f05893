"""Descriptors that match before any training. Without them a short run mostly measures initialisation."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from vos_core.models.layers import resize


class ImageNetDescriptors(nn.Module):
    """Unit vectors at the first level's size, whose cosine starts near that of the levels' own features."""

    def __init__(self, channels: Sequence[int], dimensions: int) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Conv2d(count, dimensions, 1, bias=False) for count in channels)
        for weight in self.projections.parameters():
            nn.init.orthogonal_(weight)  # a random orthogonal projection roughly keeps angles

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        parts = [
            resize(_unit(project(level - level.mean(1, keepdim=True))), levels[0].shape[-2:])
            for project, level in zip(self.projections, levels, strict=True)
        ]
        return _unit(sum(parts[1:], parts[0]))


def _unit(features: Tensor) -> Tensor:
    return F.normalize(features.float(), dim=1, eps=1e-4)
