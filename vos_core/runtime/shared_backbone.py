"""Models that were trained on one frozen backbone need one pass of it for a frame. Results stay the same to the bit."""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn


def share_backbones(models: Collection[nn.Module]) -> None:
    """The models must be ready for inference, and have the same `network` settings."""
    owners: list[Any] = [layer for model in models for layer in model.modules() if _has_image_backbone(layer)]
    while owners:
        first, *owners = owners
        if twins := [owner for owner in owners if _have_equal_weights(owner.backbone, first.backbone)]:
            shared = SharedBackbone(first.backbone)
            for owner in (first, *twins):
                owner.backbone = shared
            owners = [owner for owner in owners if owner not in twins]


class SharedBackbone(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers
        self.last: tuple[Tensor, Any] | None = None

    def forward(self, images: Tensor) -> Any:
        if self.last is None or not torch.equal(images, self.last[0]):
            self.last = images, self.layers(images)
        return self.last[1]


def _has_image_backbone(layer: nn.Module) -> bool:
    """One with extra channels sees masks too."""
    backbone = dict(layer.named_children()).get("backbone")
    return backbone is not None and not any(name.endswith(".extra") for name in backbone.state_dict())


def _have_equal_weights(one: nn.Module, other: nn.Module) -> bool:
    ours, theirs = one.state_dict(), other.state_dict()
    return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)
