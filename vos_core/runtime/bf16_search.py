"""FEELVOS's search for the nearest pixel in bf16, whose products a CPU does four times as fast as those in fp32.

Rounding q.p would ruin |q|^2 - 2 q.p + |p|^2, whose terms nearly cancel. So the squared lengths enter the product as
further channels. It sums in fp32, and only the finished squared distance is rounded.
"""

from collections.abc import Iterator
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vos_core.runtime.tricks import is_exactly, override

TILE = 8
QUERIES, CANDIDATES = 512, 2048  # compared at once on a CPU, so that their distances stay in the cache
ON_A_GPU = 2**15  # of each
FAR = 0x461C  # the bits of 9984 in bf16: "no candidate"


def use_bf16_search(layer: nn.Module) -> None:
    if is_exactly(layer, "vos_core.models.feelvos_matching.Search"):
        override(layer, Bf16Search)


class Bf16Search(nn.Module):
    """Only the nearest pixel has a gradient. So training searches without any, and then measures that one again."""

    def anywhere(self, query: Tensor, pixels: Tensor) -> Tensor:
        if query.is_cuda:  # its fast products need a multiple of 8 candidates
            pixels = torch.cat([pixels, pixels[:, :1].expand(-1, -pixels.shape[1] % 8, -1)], 1)
        bands, candidates = _as_queries(query).split(ON_A_GPU if query.is_cuda else QUERIES, 1), _as_candidates(pixels)
        if query.requires_grad or pixels.requires_grad:
            nearest = torch.cat([_squared_distances(band, candidates).min(2).indices for band in bands], 1)
            return _measure(query, pixels, _numbered(pixels).gather(1, nearest))
        parts = candidates.split(ON_A_GPU if query.is_cuda else CANDIDATES, 1)
        least = (torch.cat([_squared_distances(band, part).amin(2) for band in bands], 1) for part in parts)
        return _as_float(reduce(torch.minimum, least))

    def nearby(self, embedding: Tensor, previous: Tensor, sides: Tensor, radius: int) -> Tensor:
        query, pixels, sides = (maps.movedim(1, -1) for maps in (embedding, previous, sides))
        rows = _rows_of_distances(query, pixels, sides, radius)
        if not (query.requires_grad or pixels.requires_grad):
            return _as_float(_untile([[side.amin(-1) for side in row] for row in rows], query))
        found = [[side.min(-1) for side in row] for row in rows]
        least = _untile([[side.values for side in row] for row in found], query)
        numbers = _bands(_tiles(_numbered(pixels)[..., None], radius).flatten(3))
        nearest = [[tiles.gather(3, side.indices) for side in row] for tiles, row in zip(numbers, found, strict=True)]
        return _measure(query[:, None], pixels, _untile(nearest, query)).where(least < FAR, _as_float(least))


def _rows_of_distances(query: Tensor, pixels: Tensor, sides: Tensor, radius: int) -> Iterator[Iterator[Tensor]]:
    """Of (B, h, w, C) maps. For each band of tiles, and in it each side: (B, rows, columns, queries, candidates)."""
    queries, candidates = _tiles(_as_queries(query), 0), _tiles(_as_candidates(pixels), radius)
    other_side = _far_unless(_tiles(sides, radius).movedim(-1, 3).flatten(-2))
    too_far = _far_unless(_within(radius, query.device))
    for some_queries, some_candidates, others in zip(*map(_bands, (queries, candidates, other_side)), strict=True):
        squared = _squared_distances(some_queries.flatten(3, 4), some_candidates.flatten(3, 4))
        yield map(squared.clamp_(min=too_far).maximum, others.split(1, 3))


def _bands(tiles: Tensor) -> tuple[Tensor, ...]:
    """Of (B, rows, ...) tiles, one row at a time on a CPU, and all of a frame at 480p on a GPU."""
    return tuple(tiles.split(16 if tiles.is_cuda else 1, 1))


def _numbered(pixels: Tensor) -> Tensor:
    """(..., C) -> (...): each pixel's place among those of all clips."""
    return torch.arange(pixels[..., 0].numel(), device=pixels.device).view(pixels.shape[:-1])


def _measure(query: Tensor, pixels: Tensor, numbers: Tensor) -> Tensor:
    chosen = pixels.flatten(0, -2).index_select(0, numbers.flatten()).unflatten(0, numbers.shape)
    return (query - chosen).square().sum(-1)


def _squared_distances(queries: Tensor, candidates: Tensor) -> Tensor:
    """Their bits, as integers. These have the same order, and torch finds their least seven times as fast."""
    return (queries @ candidates.mT).view(torch.int16)


def _as_float(bits: Tensor) -> Tensor:
    return bits.view(torch.bfloat16).float()


def _as_queries(vectors: Tensor) -> Tensor:
    """(..., C) -> (q, |q|^2, 1), with three channels for each of the last two."""
    rounded = vectors.detach().bfloat16()
    length = _squared_length(rounded)
    return _joined(rounded, length, torch.ones_like(length))


def _as_candidates(vectors: Tensor) -> Tensor:
    """(..., C) -> (-2 p, 1, |p|^2), likewise."""
    rounded = vectors.detach().bfloat16()
    length = _squared_length(rounded)
    return _joined(-2 * rounded, torch.ones_like(length), length)


def _joined(*channels: Tensor) -> Tensor:
    """On a GPU, zeros fill them up to a width that its fast products take."""
    joined = torch.cat(channels, -1)
    return F.pad(joined, (0, -joined.shape[-1] % 8)) if joined.is_cuda else joined


def _squared_length(vectors: Tensor) -> Tensor:
    """As three numbers in bf16, whose sum has all of fp32's digits."""
    rest, parts = vectors.float().square_().sum(-1), []
    for _ in range(3):
        parts.append(rest.bfloat16())
        rest = rest - parts[-1]
    return torch.stack(parts, -1)


def _tiles(maps: Tensor, margin: int) -> Tensor:
    """(B, h, w, C) -> (B, rows, columns, span, span, C): each tile with a margin around it. Off the frame are zeros."""
    (height, width), span = maps.shape[1:3], TILE + 2 * margin
    padded = F.pad(maps, (0, 0, margin, margin + -width % TILE, margin, margin + -height % TILE))
    return padded.unfold(1, span, TILE).unfold(2, span, TILE).movedim(3, -1)


def _untile(rows: list[list[Tensor]], like: Tensor) -> Tensor:
    """By band and side, (B, rows, columns, a tile's pixels) -> (B, sides, h, w), the size of `like` (B, h, w, C)."""
    tiles = torch.cat([torch.stack(row, 1) for row in rows], 2).unflatten(-1, (TILE, TILE))
    return tiles.transpose(3, 4).flatten(4).flatten(2, 3)[..., : like.shape[1], : like.shape[2]]


def _within(radius: int, device: torch.device) -> Tensor:
    """(a tile's pixels, its candidates), boolean."""
    near = (
        torch.ones(TILE, TILE + 2 * radius, dtype=torch.bool, device=device).triu().tril(2 * radius)
    )  # along one axis
    return torch.kron(near, near)


def _far_unless(allowed: Tensor) -> Tensor:
    return FAR * (~allowed).to(torch.int16, memory_format=torch.contiguous_format)
