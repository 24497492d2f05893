"""Group norm for inference on a GPU, where torch's own first copies the maps to fp32 and to another layout."""

import torch
from torch import Tensor, nn


def use_channels_last_group_norm(layer: nn.Module) -> None:
    if type(layer) is nn.GroupNorm and layer.affine:
        layer.__class__ = ChannelsLastGroupNorm


class ChannelsLastGroupNorm(nn.GroupNorm):
    def forward(self, maps: Tensor) -> Tensor:
        if maps.ndim != 4:
            return super().forward(maps)
        groups = (self.num_groups, -1)
        variances, means = (x.float().unflatten(1, groups) for x in torch.var_mean(maps, (2, 3), correction=0))
        between_channels, mean = torch.var_mean(means, 2, correction=0, keepdim=True)
        variance = variances.mean(2, keepdim=True) + between_channels
        scale = self.weight.view(groups) * (variance + self.eps).rsqrt()
        shift = self.bias.view(groups) - mean * scale
        scale, shift = (x.to(maps.dtype).view(len(maps), -1, 1, 1) for x in (scale, shift))
        return torch.addcmul(shift, maps, scale)
