"""The DeepLabv3+ decoder, and the last layer that turns its output into logits."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vos_core.models.layers import conv_block, join, resize
from vos_core.study.recipe import Network

STRIDE = 4
FIRST_GAIN = 4.0
FIRST_BIAS = -2.0
MIX_FIRST_FROM_WIDTH = 128  # a narrower decoder gains nothing by it


class Decoder(nn.Module):
    def __init__(self, network: Network, skip_channels: int, evidence_channels: int = 0) -> None:
        super().__init__()
        self.reduce = conv_block(skip_channels, network.skip_width, 1)
        self.fuse = nn.Sequential(
            conv_block(network.width + network.skip_width + evidence_channels, network.width, 3),
            conv_block(network.width, network.width, 3),
        )
        self.width, self.mixes_first = network.width, False

    def tune(self) -> None:
        self.mixes_first = self.width >= MIX_FIRST_FROM_WIDTH

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        """`skip` has been through `reduce`, and holds any evidence channels. A clip's objects may share one."""
        if not self.mixes_first:
            skip = skip[:, None].expand(-1, len(deep) // len(skip), -1, -1, -1).flatten(0, 1)
            return self.fuse(join([resize(deep, skip.shape[-2:]), skip]))
        conv, norm, relu = self.fuse[0].children()
        of_deep, of_skip = conv.get_parameter("weight").split([deep.shape[1], skip.shape[1]], 1)
        enlarged = conv_of_enlarged(deep, of_deep, skip.shape[-2:]).unflatten(0, (len(skip), -1))
        return self.fuse[1](relu(norm((enlarged + F.conv2d(skip, of_skip, padding=1)[:, None]).flatten(0, 1))))


def conv_of_enlarged(maps: Tensor, kernel: Tensor, size: torch.Size) -> Tensor:
    """A 3x3 conv of the resized maps. Both are linear, so channels are mixed first, on a sixteenth of the pixels."""
    (batch, _, height, width), outputs = maps.shape, len(kernel)

    def enlarge_and_sum(taps: Tensor, new: int) -> Tensor:
        old = taps.shape[1] // 3
        shares = F.interpolate(torch.eye(old, device=maps.device)[None], new, mode="linear")[0]
        shifted = F.pad(shares, (1, 1)).unfold(1, 3, 1).transpose(0, 1).flatten(1)
        return torch.bmm(shifted.to(taps.dtype).expand(len(taps), -1, -1), taps)

    taps = F.linear(maps.permute(0, 2, 3, 1), kernel.permute(3, 2, 0, 1).flatten(0, 2))
    rows = enlarge_and_sum(taps.reshape(batch * height, 3 * width, 3 * outputs), size[1])
    rows = rows.view(batch, height, size[1], 3, outputs).transpose(2, 3).reshape(batch, 3 * height, -1)
    return enlarge_and_sum(rows, size[0]).view(batch, *size, outputs).permute(0, 3, 1, 2)


class Logits(nn.Module):
    """One logit per pixel. With a head start, the method's evidence (-1 to 1, positive for the object) is added."""

    def __init__(self, width: int, evidence_channels: int = 0) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, 1, 1)
        self.gain = None
        if evidence_channels:
            self.gain = nn.Parameter(torch.full((evidence_channels,), FIRST_GAIN / evidence_channels))
        elif self.conv.bias is not None:
            # Most pixels are background. Started at even odds, training first kills the channels that say "object".
            nn.init.constant_(self.conv.bias, FIRST_BIAS)

    def forward(self, features: Tensor, evidence: Tensor | None, clips: int) -> Tensor:
        """(B * K, width, h, w) and (B, K, evidence channels, h, w) -> (B, K, H, W) in fp32."""
        logits = self.conv(features).float().reshape(clips, -1, *features.shape[-2:])
        if self.gain is not None and evidence is not None:
            logits = logits + (evidence * self.gain.view(-1, 1, 1)).sum(2)
        return resize(logits, [STRIDE * side for side in logits.shape[-2:]])
