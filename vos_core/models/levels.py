"""The adapter from any backbone's feature maps to the levels that methods use: strides 4, 8, 16 and 16."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from vos_core.errors import InputError
from vos_core.models.layers import join, resize

LEVEL_STRIDES = (4, 8, 16, 16)


@dataclass(frozen=True)
class BackboneSpec:
    """What a backbone takes and returns."""

    name: str
    channels: Sequence[int]
    strides: Sequence[int]
    mean: Sequence[float]
    std: Sequence[float]
    first_convs: Sequence[str]  # the layers that read the image
    size_multiple: int
    standardise: bool  # whether its maps are a raw residual stream
    channels_last: bool = False  # whether its maps are (B, H, W, C)


def is_plain(strides: Sequence[int]) -> bool:
    """Whether all maps have one coarse stride, as a plain ViT's blocks do."""
    return len(set(strides)) == 1 and strides[0] > 4


def maps_of_levels(name: str, strides: Sequence[int], stages: int) -> list[list[int]]:
    """For each level, the maps that are joined to make it. A fine level with none comes from the conv branch."""
    maps = list(range(len(strides)))
    if is_plain(strides):
        levels = [[], [], maps] if stages < 4 or len(maps) == 1 else [[], [], maps[:-1], maps[-1:]]
    else:
        levels = [] if 4 in strides else [[], []]
        for allowed in [(4,), (8,), (16,), (16, 32)][len(levels) :]:
            suitable = [index for index in maps if strides[index] in allowed and [index] not in levels]
            if not suitable:
                break
            levels.append(suitable[:1])
    found = f"{name} has feature maps at strides {', '.join(map(str, strides))}"
    if len(levels) < 2 or not any(levels):
        raise InputError(f"network.backbone: {found}; methods need them at 4 and 8, or from 16 on. Choose another.")
    if len(levels) < stages:
        raise InputError(f"network.stages: {found}, too few for {stages} stages. Set it to {len(levels)}.")
    if not any(levels[:stages]):
        raise InputError(f"network.stages: {found}, so {stages} stages would use none of it. Set it to 3.")
    return levels[:stages]


class Adapter:
    """Pads the input to a size that the backbone takes, and brings its maps back onto the frame's own grid."""

    def __init__(self, spec: BackboneSpec, stages: int) -> None:
        self.spec = spec
        levels = maps_of_levels(spec.name, spec.strides, stages)
        self.levels = [(stride, maps) for stride, maps in zip(LEVEL_STRIDES, levels, strict=False) if maps]
        self.channels = [sum(spec.channels[index] for index in maps) for _, maps in self.levels]
        self.lacks_fine_levels = not levels[0]
        self.standardises = spec.standardise or self.lacks_fine_levels

    def pad(self, inputs: Tensor) -> Tensor:
        """Below and to the right, with the mean colour and empty masks."""
        rows, columns = (-side % self.spec.size_multiple for side in inputs.shape[-2:])
        return F.pad(inputs, (0, columns, 0, rows)) if rows or columns else inputs

    def to_levels(self, maps: Sequence[Tensor], size: Sequence[int]) -> tuple[list[Tensor], Tensor]:
        """The backbone's maps of a padded input, whose own size is `size` -> its levels, and ASPP's input."""
        if self.spec.channels_last:
            maps = [one.permute(0, 3, 1, 2) for one in maps]
        maps = self._on_their_grids(maps, size)
        levels = []
        for stride, indices in self.levels:
            parts = [self._at_stride(maps, index, stride, size) for index in indices]
            levels.append(parts[0] if len(parts) == 1 else join(parts))
        if not self.standardises:
            return levels, levels[-1]
        # In a residual stream a few channels are huge, so that all pixels would look alike to a matcher.
        centred = [level - level.mean((2, 3), keepdim=True) for level in map(Tensor.float, levels)]
        # ASPP's input is not centred, as one of its branches reads the image's mean.
        return [_even_channels(level) for level in centred], _even_channels(levels[-1].float())

    def _at_stride(self, maps: Sequence[Tensor], index: int, stride: int, size: Sequence[int]) -> Tensor:
        one, factor = maps[index], self.spec.strides[index] / stride
        if factor != 1:
            one = F.interpolate(one, scale_factor=factor, mode="bilinear")
        return one[..., : size[0] // stride, : size[1] // stride]

    def _on_their_grids(self, maps: Sequence[Tensor], size: Sequence[int]) -> list[Tensor]:
        """Some backbones round a side by one cell. More is a wrong stride, which would put masks out of place."""
        spec = self.spec
        height, width = (side + -side % spec.size_multiple for side in size)
        expected = [(count, height // s, width // s) for count, s in zip(spec.channels, spec.strides, strict=True)]
        found = [tuple(one.shape[1:]) for one in maps]
        if len(found) != len(expected) or not all(_fits(*pair) for pair in zip(found, expected, strict=True)):
            raise InputError(
                f"network.backbone: for an image of {height}x{width}, {spec.name} returns maps of (channels, height, "
                f"width) {found}, but its channels and strides say {expected}."
            )
        return [resize(one, shape[1:]) for one, shape in zip(maps, expected, strict=True)]


def _fits(found: Sequence[int], expected: Sequence[int]) -> bool:
    if len(found) != 3 or found[0] != expected[0]:
        return False
    return abs(found[1] - expected[1]) <= 1 and abs(found[2] - expected[2]) <= 1


def _even_channels(maps: Tensor) -> Tensor:
    """Each channel of each image, scaled to a mean square of 1."""
    return maps * (maps.square().mean((2, 3), keepdim=True) + 1e-5).rsqrt()
