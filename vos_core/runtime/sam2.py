"""SAM 2.1's memory attention and image encoder, with the work left out that repeats or is thrown away."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vos_core.runtime.tricks import is_exactly, override

SCORES_AT_ONCE = 2**21  # on a CPU, so that they stay in its cache
FEWEST_QUERIES = 256  # at once: with fewer, reading the keys costs more than the product
HIERA = "transformers.models.sam2.modeling_sam2"


def use_fast_sam2(model: Any) -> None:
    for layer in _layers_if_sam2(model):
        if is_exactly(layer, "vos_core.models.sam2_parts.MemoryAttention"):
            override(layer, KeptKeysAttention)
            layer.folded, layer.by_grid = nn.ModuleList(map(FoldedLayer, layer.layers)), {}
        elif is_exactly(layer, f"{HIERA}.Sam2MultiScaleBlock"):
            override(layer, PadLateBlock)
        elif is_exactly(layer, f"{HIERA}.Sam2HieraDetModel"):
            override(layer, KeptPositionsHiera)
            layer.by_grid = {}


def store_sam2_in_bf16(model: Any) -> None:
    """Else autocast would convert its weights for every frame. Position codes and a subclass's layers stay in fp32."""
    for owner in _layers_if_sam2(model):
        if type(owner).__module__.startswith("transformers.") or isinstance(owner, FoldedLayer):
            for layer in owner.modules():
                if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
                    layer.bfloat16()


def _layers_if_sam2(model: nn.Module) -> list[Any]:
    """The class is named, not imported: other methods must not wait for transformers."""
    is_sam2 = any(parent.__module__ == "vos_core.models.sam2" for parent in type(model).__mro__)
    return list(model.modules()) if is_sam2 else []


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """softmax(queries keys') values, each (batch, tokens, channels). The queries are scaled already."""
    if queries.device.type != "cpu":
        return F.scaled_dot_product_attention(queries[:, None], keys[:, None], values[:, None], scale=1.0)[:, 0]
    # torch's fused kernel needs values as wide as the keys, and in bf16 is several times slower than these products.
    rows = FEWEST_QUERIES * max(1, SCORES_AT_ONCE // (FEWEST_QUERIES * keys.shape[1]))
    together = max(1, rows // queries.shape[1])
    found = [
        torch.cat([some.bmm(k.mT).softmax(-1).bmm(v) for some in q.split(rows, 1)], 1)
        for q, k, v in zip(queries.split(together), keys.split(together), values.split(together), strict=True)
    ]
    return torch.cat(found)


def turned(vectors: Tensor, turns: Tensor) -> Tensor:
    """The rotary position code: each pair of channels is a complex number, and is multiplied by a unit one."""
    pairs = torch.view_as_complex(vectors.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(-2).to(vectors.dtype)


def composed(first: nn.Linear, second: nn.Linear | float) -> nn.Linear:
    """One layer that does what two do, or what one and a factor do."""
    if isinstance(second, float):
        weight, bias = second * first.weight, second * first.bias
    else:
        weight, bias = second.weight @ first.weight, second(first.bias)
    both = nn.Linear(first.in_features, len(weight), device="meta")
    both.weight, both.bias = nn.Parameter(weight.detach()), nn.Parameter(bias.detach())
    return both


class FoldedLayer(nn.Module):
    """Attention has one head and its weights sum to 1, so the maps of its values and of its output are one map."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        own, cross = layer.self_attn, layer.cross_attn_image
        self.own_query, self.own_value = composed(own.q_proj, own.scaling), composed(own.v_proj, own.o_proj)
        self.query, self.read_out = composed(cross.q_proj, cross.scaling), composed(cross.v_proj, cross.o_proj)


class GridCodes(NamedTuple):
    turns: Tensor  # (1, positions, 128), complex
    time_keys: list[Tensor]  # by layer, (7, positions, 256): what each time code adds to a frame's keys


class KeptKeysAttention(nn.Module):
    """Keys are linear in a frame's tokens and in its time code, so each part is projected and turned only once."""

    layers: Any
    folded: Any
    layer_norm: Any
    rotation: Any
    by_grid: dict[tuple[int, ...], GridCodes]  # kept for good, as a CUDA graph may read them

    def store(self, frame: Any, grid: Sequence[int]) -> Any:
        placed, turns = frame.tokens + frame.positions, self._codes(grid, frame.tokens).turns
        keys = [turned(layer.cross_attn_image.k_proj(placed), turns) for layer in self.layers]
        return frame._replace(tokens=frame.tokens.to(keys[0].dtype), keys=keys)

    def forward(self, image: Tensor, frames: Sequence[tuple[Any, int]], time_codes: Tensor, pointers: Any) -> Tensor:
        turns, time_keys = self._codes(image.shape[-2:], image)
        if not time_keys:
            for layer in self.layers:
                added = F.linear(time_codes, layer.cross_attn_image.k_proj.weight)
                time_keys.append(turned(added[:, None], turns))
        tokens = [frame.tokens for frame, _ in frames]
        values = torch.cat([*tokens, pointers.tokens.to(tokens[0].dtype)] if pointers else tokens, 1)
        keys = values.new_empty(1, values.shape[1], image.shape[1])
        keys = keys if image.device.type == "cpu" else keys.repeat(len(values), 1, 1)  # a GPU takes all objects at once
        hidden = image.flatten(2).mT.to(values.dtype).contiguous()  # objects share it until they read their memories
        for depth, (layer, folded) in enumerate(zip(self.layers, self.folded, strict=True)):
            normed = layer.layer_norm1(hidden)
            own_keys = turned(layer.self_attn.k_proj(normed), turns)
            hidden = hidden + attend(turned(folded.own_query(normed), turns), own_keys, folded.own_value(normed))
            queries = turned(folded.query(layer.layer_norm2(hidden)), turns)
            if len(hidden) < len(values):
                hidden, queries = (x.repeat_interleave(len(values) // len(image), 0) for x in (hidden, queries))
            pointer_keys = layer.cross_attn_image.k_proj(pointers.tokens + pointers.ages) if pointers else None
            found = []
            for objects in (slice(start, start + len(keys)) for start in range(0, len(values), len(keys))):
                slots = keys.split(hidden.shape[1], 1)
                for slot, (frame, time) in zip(slots, frames, strict=False):
                    torch.add(frame.keys[depth][objects], time_keys[depth][time], out=slot)
                if pointer_keys is not None:
                    keys[:, -pointer_keys.shape[1] :] = pointer_keys[objects]
                found.append(attend(queries[objects], keys, values[objects]))  # over 64 channels, not 256
            hidden = hidden + folded.read_out(torch.cat(found))
            hidden = hidden + layer.linear2(layer.linear1(layer.layer_norm3(hidden)).relu_())
        return self.layer_norm(hidden).mT.unflatten(2, image.shape[-2:])

    def _codes(self, grid: Sequence[int], like: Tensor) -> GridCodes:
        if (grid := tuple(grid)) not in self.by_grid:
            cosines, sines = self.rotation(grid, like)
            self.by_grid[grid] = GridCodes(torch.complex(cosines[..., ::2], sines[..., ::2]), [])
        return self.by_grid[grid]


class PadLateBlock(nn.Module):
    """A Hiera block that pads its maps to whole windows for the attention alone, and not for the layers around it."""

    attn: Any
    mlp: Any
    proj: Any
    layer_norm1: Any
    layer_norm2: Any
    window_size: int
    query_stride: Any

    def forward(self, maps: Tensor, **_: Any) -> Tensor:
        """(B, H, W, channels)."""
        normed = self.layer_norm1(maps)
        if self.query_stride:
            maps = _halved(self.proj(normed))
        found = self._attend_in_windows(self.attn.qkv(normed))
        maps = maps + self.attn.proj(found[:, : maps.shape[1], : maps.shape[2]].contiguous())
        return maps + self.mlp(self.layer_norm2(maps))

    def _attend_in_windows(self, projected: Tensor) -> Tensor:
        batch, height, width, _ = projected.shape
        window = (self.window_size,) * 2 if self.window_size else (height, width)
        rows, columns, heads = -(-height // window[0]), -(-width // window[1]), self.attn.num_attention_heads
        if (rows * window[0], columns * window[1]) != (height, width):  # a padded zero is projected to the bias
            padded = self.attn.qkv.bias.to(projected.dtype).repeat(batch, rows * window[0], columns * window[1], 1)
            padded[:, :height, :width] = projected
            projected = padded
        queries, keys, values = projected.chunk(3, -1)
        queries = (_halved(queries) if self.query_stride else queries) * self.attn.scale

        def by_window(maps: Tensor) -> Tensor:
            split = maps.unflatten(3, (heads, -1)).unflatten(2, (columns, -1)).unflatten(1, (rows, -1))
            return split.permute(0, 1, 3, 5, 2, 4, 6).reshape(batch * rows * columns * heads, -1, split.shape[-1])

        found = attend(by_window(queries), by_window(keys), by_window(values))
        found = found.view(batch, rows, columns, heads, queries.shape[1] // rows, queries.shape[2] // columns, -1)
        return found.permute(0, 1, 4, 2, 5, 3, 6).reshape(queries.shape)


def _halved(maps: Tensor) -> Tensor:
    """2 x 2 max pooling of (B, H, W, channels)."""
    rows = torch.maximum(maps[:, ::2], maps[:, 1::2])
    return torch.maximum(rows[:, :, ::2], rows[:, :, 1::2])


class KeptPositionsHiera(nn.Module):
    patch_embed: Any
    by_grid: dict[tuple[int, ...], Tensor]

    def _get_pos_embed(self, grid: Sequence[int]) -> Tensor:
        if (grid := tuple(grid)) not in self.by_grid:
            positions = super()._get_pos_embed(grid)  # type: ignore[misc]
            self.by_grid[grid] = positions.to(self.patch_embed.projection.weight.dtype).contiguous()
        return self.by_grid[grid]
