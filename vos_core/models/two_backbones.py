"""Two backbones as one. A ViT knows what it sees, and a ResNet's first stages know exactly where."""

from typing import Any

from torch import Tensor

from vos_core.component import setting
from vos_core.errors import InputError
from vos_core.models.backbone import Backbone
from vos_core.models.layers import join
from vos_core.models.timm_backbones import timm_backbone

FINE_STAGES, COARSE_STAGES = 2, 3


class TwoBackbones(Backbone):
    """Strides 4 and 8 from one of timm's conv nets, and stride 16 from one of its plain ViTs."""

    fine: str = setting("resnet18.tv_in1k", "The conv net. It also gets any extra channels.")
    coarse: str = setting("vit_small_patch14_reg4_dinov2.lvd142m", "The ViT.")

    strides = (4, 8, 16)
    standardise = True

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.conv_net, fine = timm_backbone(self.fine, FINE_STAGES)
        self.vit, coarse = timm_backbone(self.coarse, COARSE_STAGES)
        if list(fine.strides) != [4, 8] or fine.channels_last or set(coarse.strides) != {16}:
            raise InputError(
                "network.backbone: `fine` must be a conv net, and `coarse` a ViT with patches of 14 or 16."
            )
        if (fine.mean, fine.std) != (coarse.mean, coarse.std):
            raise InputError(f"network.backbone: {self.fine} and {self.coarse} normalise images differently.")
        self.channels = (*fine.channels, sum(coarse.channels))
        self.mean, self.std = fine.mean, fine.std

    def forward(self, images: Tensor) -> list[Tensor]:
        return [*self.conv_net(images), join(self.vit(images[:, :3]))]

    def load_pretrained(self) -> None:
        self.conv_net = timm_backbone(self.fine, FINE_STAGES, pretrained=True)[0]
        self.vit = timm_backbone(self.coarse, COARSE_STAGES, pretrained=True)[0]
