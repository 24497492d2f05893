"""The parts that STM is put together from. Under each heading the paper's comes first, then those that replace it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vos_core.models.encoder import Encoder
from vos_core.models.head_start import ImageNetDescriptors
from vos_core.models.layers import conv_block, per_object, pool, resize

COSINE_SHARPNESS = 30.0  # the dot-product affinity of two head-start keys is this times their cosine


class Query(NamedTuple):
    deep: Tensor  # (B, width, h, w)
    skip: Tensor  # (B, skip width, H / 4, W / 4)
    key: Tensor
    value: Tensor  # at the key's size


class Features(NamedTuple):
    image: Tensor
    query: Query | None  # None for a frame that is only remembered, if the memory needs no more than its image


# The query's key: the backbone's levels and the ASPP's output -> (B, key, h, w).


class LearnedKey(nn.Conv2d):
    def __init__(self, width: int, key: int) -> None:
        super().__init__(width, key, 3, padding=1)

    def forward(self, levels: Sequence[Tensor], deep: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(deep)


class ImageNetKey(ImageNetDescriptors):
    """The head start: keys at stride 8 that match before any training."""

    def __init__(self, channels: Sequence[int], key: int) -> None:
        super().__init__(channels[1:], key)
        self.length = (COSINE_SHARPNESS * key**0.5) ** 0.5

    def forward(self, levels: Sequence[Tensor], deep: Tensor) -> Tensor:  # type: ignore[override]
        return self.length * super().forward(levels[1:])


# The memory encoder: a frame's features and masks (B, K, masks, H, W) -> (B * K, width, h, w).


class FullMemoryEncoder(Encoder):
    """A second backbone, which sees the image and the masks."""

    needs_query = False

    def forward(self, features: Features, masks: Tensor) -> Tensor:  # type: ignore[override]
        _, deep = super().forward(per_object(features.image, masks))
        return deep


class LightMemoryEncoder(nn.Sequential):
    """One conv over the query encoder's features and the masks, so that a frame passes only one backbone."""

    needs_query = True

    def __init__(self, width: int, mask_channels: int) -> None:
        super().__init__(*conv_block(width + mask_channels, width, 3))

    def forward(self, features: Features, masks: Tensor) -> Tensor:  # type: ignore[override]
        assert features.query is not None
        deep = features.query.deep
        coarse = pool(masks.flatten(0, 1), deep.shape[-2:]).unflatten(0, masks.shape[:2])
        return super().forward(per_object(deep, coarse))


# The memory's keys: a frame's features and the memory encoder's output -> (B, K or 1, key, h, w).


class ObjectKeys(nn.Conv2d):
    """Each object has its own, which depend on its mask."""

    needs_query = False

    def __init__(self, width: int, key: int) -> None:
        super().__init__(width, key, 3, padding=1)

    def forward(self, features: Features, encoded: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(encoded).unflatten(0, (len(features.image), -1))


class CorrectedKeys(ObjectKeys):
    """Object keys under the head start: the frame's query key plus a correction, which starts at zero."""

    needs_query = True

    def __init__(self, width: int, key: int) -> None:
        super().__init__(width, key)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Features, encoded: Tensor) -> Tensor:  # type: ignore[override]
        assert features.query is not None
        key, corrections = features.query.key, super().forward(features, encoded)
        return key[:, None] + resize(corrections.flatten(0, 1), key.shape[-2:]).unflatten(0, corrections.shape[:2])


class SharedKeys(nn.Module):
    """STCN's: the frame's query key, which depends on the image alone. One affinity then serves all objects."""

    needs_query = True

    def forward(self, features: Features, encoded: Tensor) -> Tensor:
        assert features.query is not None
        return features.query.key[:, None]


def with_positions(keys: Tensor, sigma: float) -> Tensor:
    """Keys (..., key, h, w) with four more channels: each coordinate as a point on a half circle.

    Their dot-product affinity then loses about d^2 / (2 sigma^2) at a distance of d cells, and L2 twice that.
    """
    channels, height, width = keys.shape[-3:]
    step = math.pi / max(height, width)
    rows, columns = (step * torch.arange(side, device=keys.device) for side in (height, width))
    angles = torch.stack(torch.meshgrid(rows, columns, indexing="ij"))
    positions = (channels + 4) ** 0.25 / (sigma * step) * torch.cat([angles.cos(), angles.sin()])
    return torch.cat([keys.float(), positions.expand(*keys.shape[:-3], -1, -1, -1)], dim=-3)


class Residual(nn.Sequential):
    """Lets a position weigh what it has read against what its neighbours have."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__(*conv_block(width, width, 3, dilation))

    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)


# Evidence: what reaches the decoder and the logits straight from the memory's masks.


class NoEvidence:
    channels = 0

    def add_to_values(self, values: Tensor, masks: Tensor) -> Tensor:
        return values

    def add_to_skip(self, skip: Tensor, read_outs: Sequence[Tensor]) -> tuple[Tensor, Tensor | None]:
        return skip, None


class MaskEvidence(NoEvidence):
    """The head start: a value's last channel is the mask itself, from -1 to 1, so that a read propagates labels."""

    channels = 1

    def add_to_values(self, values: Tensor, masks: Tensor) -> Tensor:
        return torch.cat([values, 2 * pool(masks, values.shape[-2:])[:, :, None] - 1], dim=2)

    def add_to_skip(self, skip: Tensor, read_outs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The skip features joined with the mask that each read found, and those masks (B, K, reads, h, w)."""
        evidence = torch.stack([resize(found[:, :, -1].float(), skip.shape[-2:]) for found in read_outs], dim=2)
        return per_object(skip, evidence), evidence
