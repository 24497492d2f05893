"""A fourth method: compare each pixel with the object's mean feature in the first and the previous frame.

Try it with: snakemake table_examples --cores 8 --configfile examples/siamese.yaml
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from vos_core.models.decoder import Decoder, Logits
from vos_core.models.encoder import Encoder
from vos_core.models.layers import conv_block, per_object, pool
from vos_core.models.method import Method, Past
from vos_core.study.recipe import Cues, Network


class Memory(NamedTuple):
    prototypes: Tensor  # (B, K, width)
    masks: Tensor  # (B, K, h, w)


class Siamese(Method[Tensor, Memory]):
    def __init__(self, network: Network, cues: Cues, *, kernel: int = 3) -> None:
        super().__init__(network, cues)
        self.encoder = Encoder(network)  # every Encoder gets the ImageNet weights
        self.decoder = Decoder(network, self.encoder.channels[0])
        evidence = 1 + self.uses_previous_image + self.uses_reference
        self.head = conv_block(network.width + evidence, network.width, kernel)
        self.logits = Logits(network.width, evidence * network.head_start)

    def encode(self, images: Tensor) -> Tensor:
        levels, deep = self.encoder(self.encoder.normalise(images))
        return self.decoder(deep, self.decoder.reduce(levels[0]))

    def remember(self, features: Tensor, masks: Tensor, others: Tensor) -> Memory:
        masks = pool(masks, features.shape[-2:])
        return Memory(F.normalize(torch.einsum("bkhw,bchw->bkc", masks, features), dim=2), masks)

    def predict(self, features: Tensor, past: Past[Memory]) -> Tensor:
        frames = [past.previous] * self.uses_previous_image + ([past.reference] if past.reference else [])
        cosines = [torch.einsum("bkc,bchw->bkhw", frame.prototypes, F.normalize(features)) for frame in frames]
        evidence = 2 * torch.stack([past.previous.masks, *(cosine.float() for cosine in cosines)], 2) - 1
        return self.logits(self.head(per_object(features, evidence)), evidence, len(features))
