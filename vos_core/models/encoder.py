"""The DeepLabv3+ encoder: an ImageNet backbone with frozen batch norm, then ASPP."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vos_core.models.layers import conv_block, join
from vos_core.study.recipe import Network


def timm_features(backbone: str, stages: int, **arguments: Any) -> Any:
    return timm.create_model(
        backbone, features_only=True, output_stride=16, out_indices=tuple(range(1, stages + 1)), **arguments
    )


class WiderConv(nn.Conv2d):
    """A stem with more input channels. They start near zero, so that the ImageNet stem works unchanged at step 0."""

    def __init__(self, stem: Any, extra_channels: int) -> None:
        super().__init__(3, stem.out_channels, stem.kernel_size, stem.stride, stem.padding, bias=stem.bias is not None)
        self.extra = nn.Parameter(1e-4 * torch.randn(stem.out_channels, extra_channels, *stem.kernel_size))

    def forward(self, inputs: Tensor) -> Tensor:
        return F.conv2d(inputs, torch.cat([self.weight, self.extra], 1), self.bias, self.stride, self.padding)


class Aspp(nn.Module):
    def __init__(self, inputs: int, width: int, rates: list[int]) -> None:
        super().__init__()
        self.branches = nn.ModuleList([conv_block(inputs, width, 1), *(conv_block(inputs, width, 3, r) for r in rates)])
        self.whole_image = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(inputs, width, 1), nn.ReLU())
        self.project = conv_block(width * (len(rates) + 2), width, 1)

    def forward(self, features: Tensor) -> Tensor:
        branches = [branch(features) for branch in self.branches]
        return self.project(join([*branches, self.whole_image(features).expand_as(branches[0])]))


class Encoder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, network: Network, extra_channels: int = 0) -> None:
        super().__init__()
        self.backbone = timm_features(network.backbone, network.stages)
        self.channels: list[int] = self.backbone.feature_info.channels()
        self.aspp = Aspp(self.channels[-1], network.width, network.aspp_rates)
        facts = self.backbone.pretrained_cfg
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(facts[name]).view(3, 1, 1))
        if extra_channels:
            stem = self.backbone.get_submodule(facts["first_conv"])
            self.backbone.set_submodule(facts["first_conv"], WiderConv(stem, extra_channels))
        for module in self.backbone.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.requires_grad_(False)
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()  # else `model.train()` would thaw the batch norm
        return self

    def normalise(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std

    def forward(self, inputs: Tensor) -> tuple[list[Tensor], Tensor]:
        """Normalised RGB and any extra channels -> the backbone's levels from stride 4 down, and the ASPP's output."""
        levels = self.backbone(inputs)
        return levels, self.aspp(levels[-1])

    def imagenet_tensors(self) -> dict[str, Tensor]:
        return {name: t for name, t in self.backbone.state_dict(keep_vars=True).items() if not name.endswith(".extra")}

    @torch.no_grad()
    def load_imagenet(self, weights: Mapping[str, Tensor]) -> None:
        for name, tensor in self.imagenet_tensors().items():
            tensor.copy_(weights[name])

    @torch.no_grad()
    def fold_batch_norm(self) -> None:
        """For inference. Only in timm's ResNets is each batch norm known to follow the conv declared before it."""
        if self.backbone.pretrained_cfg["architecture"].split(".")[0] not in timm.list_models(module="resnet"):
            return
        for parent in list(self.backbone.modules()):
            for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
                if isinstance(conv, nn.Conv2d) and conv.bias is None and type(norm) is nn.BatchNorm2d:
                    assert norm.running_mean is not None and norm.running_var is not None
                    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
                    for kernel in conv.parameters():
                        kernel.mul_(scale.view(-1, 1, 1, 1))
                    conv.bias = nn.Parameter(norm.bias - norm.running_mean * scale)
                    setattr(parent, name, nn.Identity())
