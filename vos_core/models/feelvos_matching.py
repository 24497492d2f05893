"""FEELVOS's global and local matching, in tiles so that no full distance matrix is ever held.

Both give (B, K, 2, h, w): the distance to each object's nearest pixel, and to its complement's.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

FAR = 1e4  # a squared distance at which d is exactly 1: "no candidate"
TILE = 8
GLOBAL_TILE_ELEMENTS = {"cpu": 2**19, "cuda": 2**27}  # on a CPU a tile should stay in the cache

Group = tuple[Tensor, Tensor]  # reference pixels (n, C) that belong to the same objects, and which those are (K,)


def distance(squared: Tensor) -> Tensor:
    return torch.tanh(squared.clamp(min=0) / 2)


def group_reference(embedding: Tensor, labels: Tensor, limit: int | None) -> list[Group]:
    """Split one frame's pixels (C, h, w) by their labels (K, h, w), so that each is compared once for all objects."""
    pixels, labels, groups = embedding.flatten(1).T, labels.flatten(1), []
    group_of = torch.zeros_like(labels[0], dtype=torch.long)
    for inside in labels:  # far faster than `unique` over rows
        codes, group_of = (2 * group_of + inside).unique(return_inverse=True)
    for group in range(len(codes)):
        chosen = (group_of == group).nonzero()[:, 0]
        if limit is not None and len(chosen) > limit:
            chosen = chosen[torch.arange(limit, device=chosen.device) * len(chosen) // limit]
        groups.append((pixels[chosen], labels[:, chosen[0]]))
    return groups


def global_matching(embedding: Tensor, references: list[list[Group]]) -> Tensor:
    """Nearest reference pixel anywhere, for embeddings (B, C, h, w) and each clip's groups."""
    maps = []
    for query, groups in zip(embedding.flatten(2).mT, references, strict=True):
        nearest = torch.stack([_nearest(query, pixels) for pixels, _ in groups])
        inside = torch.stack([membership for _, membership in groups], 1)
        candidates = torch.stack([inside, ~inside], 1)[..., None]
        maps.append(_least(torch.where(candidates, nearest, FAR), dim=2))
    return distance(torch.stack(maps)).unflatten(-1, embedding.shape[-2:])


def local_matching(embedding: Tensor, previous: Tensor, labels: Tensor, radius: int) -> Tensor:
    """Nearest previous pixel within `radius`, for embeddings (B, C, h, w) and previous labels (B, K, h, w)."""
    height, width = embedding.shape[-2:]
    span = TILE + 2 * radius

    def tiles(maps: Tensor, margin: int, fill: float = 0) -> Tensor:
        padding = (margin, margin + -width % TILE, margin, margin + -height % TILE)
        return F.pad(maps, padding, value=fill).unfold(2, TILE + 2 * margin, TILE).unfold(3, TILE + 2 * margin, TILE)

    def row_of(tiled: Tensor, row: int) -> Tensor:
        return tiled[:, :, row].flatten(-2).transpose(1, 2)  # (B, columns, channels, pixels)

    offsets = torch.arange(span, device=labels.device) - radius - torch.arange(TILE, device=labels.device)[:, None]
    near = offsets.abs() <= radius
    too_far = FAR * ~(near[:, None, :, None] & near[None, :, None, :]).reshape(TILE**2, span**2)
    # Per candidate: its squared norm, plus FAR where it is not of the object (or complement), or lies off the frame.
    costs = previous.square().sum(1, keepdim=True) + FAR * torch.stack([~labels, labels], 2).flatten(1, 2)
    queries, candidates, costs = tiles(embedding, 0), tiles(previous, radius), tiles(costs, radius, FAR)

    rows = []
    for row in range(queries.shape[2]):
        products = (-2 * row_of(queries, row)).mT @ row_of(candidates, row) + too_far
        rows.append(torch.stack([_least(products + cost[:, :, None], -1) for cost in row_of(costs, row).unbind(2)], 1))
    nearest = torch.stack(rows, 2).unflatten(-1, (TILE, TILE)).transpose(3, 4).flatten(4).flatten(2, 3)
    return distance(nearest[..., :height, :width] + embedding.square().sum(1, keepdim=True)).unflatten(1, (-1, 2))


def _nearest(query: Tensor, pixels: Tensor) -> Tensor:
    """The least squared distance from each query (m, C) to the pixels (n, C)."""
    norms = pixels.square().sum(1)
    rows = max(1, GLOBAL_TILE_ELEMENTS["cuda" if query.is_cuda else "cpu"] // len(pixels))
    least = [_least(torch.addmm(norms, part, pixels.T, alpha=-2), dim=1) for part in query.split(rows)]
    return torch.cat(least) + query.square().sum(1)


def _least(values: Tensor, dim: int) -> Tensor:
    # `amin` is faster, but its gradient keeps all the values alive where that of `min` keeps only indices.
    return values.min(dim).values if values.requires_grad else values.amin(dim)
