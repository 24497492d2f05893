"""MaskTrack: the cues are concatenated to the image, and the whole network runs once per object."""

from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from vos_core.component import setting
from vos_core.models.colour_maps import colour_bins, colour_map
from vos_core.models.decoder import Decoder, Logits
from vos_core.models.encoder import Encoder
from vos_core.models.layers import join, per_object, pool, resize
from vos_core.models.method import Method, Past
from vos_core.study.recipe import Cues, Network

CUE_CHANNELS = {"M": 1, "M+I": 4, "M+I+Ref": 8}  # a mask has one, and an image three
# At the high rates of a short run, whole further images would drown out the ImageNet stem before they are of use.
HEAD_START_SCALE = 0.05


class Memory(NamedTuple):
    image: Tensor  # (B, 3, H, W)
    masks: Tensor  # (B, K, 1, H, W)


class MaskTrack(Method[Tensor, Memory]):
    """Mask propagation (Perazzi et al. 2017)."""

    cue_scale: float | None = setting(
        None,
        "Factor on the past images and the reference's mask at the input. null: 0.05 with the head start, else 1.",
        ge=0,
    )
    previous_image: Literal["image", "difference"] = setting(
        "image", "`difference` gives it as its absolute difference from the current image, without `cue_scale`."
    )
    colour_maps: bool = setting(
        False, "Each past image also gives a map of how far each pixel's colour was the object's there."
    )
    gain: float = setting(4.0, "With the head start, the first weight of the mask evidence in the logit.", ge=0)

    static = True

    def __init__(self, network: Network, cues: Cues, **settings: Any) -> None:
        super().__init__(network, cues, **settings)
        map_channels = self.uses_previous_image + self.uses_reference if self.colour_maps else 0
        evidence_channels = 1 + map_channels if network.head_start else 0  # the previous mask, and the maps
        self.encoder = Encoder(network, extra_channels=CUE_CHANNELS[cues] + map_channels)
        self.decoder = Decoder(network, self.encoder.channels[0], evidence_channels)
        self.logits = Logits(network.width, evidence_channels, self.gain)

    def encode(self, images: Tensor) -> Tensor:
        return self.encoder.normalise(images)

    def remember(self, features: Tensor, masks: Tensor, others: Tensor) -> Memory:
        return Memory(features, masks[:, :, None])

    def predict(self, features: Tensor, past: Past[Memory]) -> Tensor:
        maps = self._colour_maps(features, past)
        full_size_maps = [resize(one, features.shape[-2:])[:, :, None] for one in maps]
        inputs = per_object(features, past.previous.masks, *self._past_images(features, past), *full_size_maps)
        levels, deep = self.encoder(inputs)
        skip, evidence = self.decoder.reduce(levels[0]), None
        if self.network.head_start:
            evidence = torch.stack([2 * pool(past.previous.masks[:, :, 0], skip.shape[-2:]) - 1, *maps], dim=2)
            skip = join([skip, evidence.flatten(0, 1)])
        return self.logits(self.decoder(deep, skip), evidence, len(features))

    def _past_images(self, image: Tensor, past: Past[Memory]) -> list[Tensor]:
        """The I and Ref cues, as input channels."""
        scale = self.cue_scale
        if scale is None:
            scale = HEAD_START_SCALE if self.network.head_start else 1
        cues = []
        if self.uses_previous_image and self.previous_image == "difference":
            cues.append((image - past.previous.image).abs())
        elif self.uses_previous_image:
            cues.append(scale * past.previous.image)
        if past.reference is not None:
            cues += [scale * past.reference.image, scale * past.reference.masks]
        return cues

    def _colour_maps(self, image: Tensor, past: Past[Memory]) -> list[Tensor]:
        """(B, K, h, w) for the previous image, and for the reference."""
        if not (self.colour_maps and self.uses_previous_image):
            return []
        frames = [past.previous] if past.reference is None else [past.previous, past.reference]
        with torch.autocast(image.device.type, enabled=False):
            bins = self._colour_bins(image)
            return [colour_map(bins, self._colour_bins(frame.image), frame.masks[:, :, 0]) for frame in frames]

    def _colour_bins(self, normalised: Tensor) -> Tensor:
        return colour_bins(normalised * self.encoder.std + self.encoder.mean)
