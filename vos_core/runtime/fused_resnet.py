"""ResNet blocks for inference on a GPU, where cuDNN adds the bias and the shortcut and applies ReLU inside a conv."""

from typing import Any

import torch
from torch import Tensor, nn

from vos_core.runtime.tricks import is_exactly, override

BLOCKS = ("timm.models.resnet.BasicBlock", "timm.models.resnet.Bottleneck")


def use_fused_resnet(block: Any) -> None:
    """Only blocks that are left with plain convs and ReLUs once their batch norm is folded."""
    if any(is_exactly(block, name) for name in BLOCKS):
        layers = {type(layer) for name, layer in block.named_children() if name != "downsample"}
        if layers <= {nn.Conv2d, nn.ReLU, nn.Identity}:
            override(block, FusedBlock)


class FusedBlock(nn.Module):
    downsample: nn.Module | None

    def forward(self, maps: Tensor) -> Tensor:
        *first, last = (layer for layer in self.children() if isinstance(layer, nn.Conv2d))
        maps = maps.to(last.weight.dtype)
        shortcut = maps if self.downsample is None else self.downsample(maps)
        for conv in first:
            maps = torch.cudnn_convolution_relu(maps, conv.weight, *_options(conv))
        return torch.cudnn_convolution_add_relu(maps, last.weight, shortcut, 1, *_options(last))


def _options(conv: nn.Conv2d) -> tuple[Any, ...]:
    return conv.bias, conv.stride, conv.padding, conv.dilation, conv.groups
