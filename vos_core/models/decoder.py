"""The DeepLabv3+ decoder, and the last layer that turns its output into logits."""

import torch
from torch import Tensor, nn

from vos_core.models.layers import conv_block, join, resize
from vos_core.study.recipe import Network

STRIDE = 4
INITIAL_GAIN = 4.0
INITIAL_BIAS = -2.0


class Decoder(nn.Module):
    def __init__(self, network: Network, skip_channels: int, evidence_channels: int = 0) -> None:
        super().__init__()
        self.reduce = conv_block(skip_channels, network.skip_width, 1)
        self.fuse = nn.Sequential(
            conv_block(network.width + network.skip_width + evidence_channels, network.width, 3),
            conv_block(network.width, network.width, 3),
        )

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        """`skip` has been through `reduce`, and holds any evidence channels. A clip's objects may share one."""
        skip = skip[:, None].expand(-1, len(deep) // len(skip), -1, -1, -1).flatten(0, 1)
        return self.fuse(join([resize(deep, skip.shape[-2:]), skip]))


class Logits(nn.Module):
    """One logit per pixel. With a head start, the method's evidence (-1 to 1, positive for the object) is added."""

    def __init__(self, width: int, evidence_channels: int = 0, gain: float = INITIAL_GAIN) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, 1, 1)
        self.gain = None
        if evidence_channels:
            self.gain = nn.Parameter(torch.full((evidence_channels,), gain / evidence_channels))
        elif self.conv.bias is not None:
            # Most pixels are background. Started at even odds, training first kills the channels that say "object".
            nn.init.constant_(self.conv.bias, INITIAL_BIAS)

    def forward(self, features: Tensor, evidence: Tensor | None, clips: int) -> Tensor:
        """(B * K, width, h, w) and (B, K, evidence channels, h, w) -> (B, K, H, W) in fp32."""
        logits = self.conv(features).float().reshape(clips, -1, *features.shape[-2:])
        if self.gain is not None and evidence is not None:
            logits = logits + (evidence * self.gain.view(-1, 1, 1)).sum(2)
        return resize(logits, [STRIDE * side for side in logits.shape[-2:]])
