"""The DAVIS measures, exactly: region similarity J, contour accuracy F, and their statistics over time.

Masks are packed 64 pixels to a word, so that boundaries and dilation are shifts and ORs, and areas are bit counts.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np


def region_similarity(truth: np.ndarray, prediction: np.ndarray) -> float:
    """J of two boolean masks: intersection over union, and 1 if both are empty."""
    return _region_similarity(_pack_pair(truth, prediction))


def contour_accuracy(truth: np.ndarray, prediction: np.ndarray) -> float:
    """F of two boolean masks: the harmonic mean of the shares of each boundary that lie near the other."""
    return j_and_f(truth, prediction)[1]


def j_and_f(truth: np.ndarray, prediction: np.ndarray) -> tuple[float, float]:
    """Both measures, for the cost of packing once."""
    pair = _pack_pair(truth, prediction)
    return _region_similarity(pair), _contour_accuracy(pair, *truth.shape)


def recall(values: Sequence[float]) -> float:
    """The share of frames above 0.5."""
    return float(np.mean(np.asarray(values) > 0.5))


def decay(values: Sequence[float]) -> float:
    """The mean over the first quarter of the frames, less that over the last quarter."""
    edges = [(quarter * (len(values) - 1) + 2) // 4 for quarter in range(5)]
    return float(np.mean(values[edges[0] : edges[1] + 1]) - np.mean(values[edges[3] : edges[4] + 1]))


def tolerance(height: int, width: int) -> int:
    """How far apart, in pixels, two boundaries may lie and still match."""
    return math.ceil(0.008 * math.sqrt(height**2 + width**2))


def _pack(mask: np.ndarray, words: int) -> np.ndarray:
    """(H, W) -> (H, words), with column x in bit x % 64 of word x // 64."""
    packed = np.zeros((len(mask), 8 * words), np.uint8)
    packed[:, : (mask.shape[1] + 7) // 8] = np.packbits(mask, axis=1, bitorder="little")
    return packed.view("<u8")


def _pack_pair(truth: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """(2, rows, words), cut to the rows that matter."""
    if truth.shape != prediction.shape:
        raise ValueError(f"masks differ in shape: {truth.shape} and {prediction.shape}")
    words = (truth.shape[1] + 63) // 64
    pair = np.stack([_pack(truth, words), _pack(prediction, words)])
    rows = np.flatnonzero(pair[0] | pair[1]) // words
    return np.ascontiguousarray(pair[:, max(rows[0] - 1, 0) : rows[-1] + 2] if rows.size else pair[:, :1])


def _area(bits: np.ndarray) -> int:
    return int(np.bitwise_count(bits).sum())


def _region_similarity(pair: np.ndarray) -> float:
    union = _area(pair[0] | pair[1])
    return _area(pair[0] & pair[1]) / union if union else 1.0


def _contour_accuracy(pair: np.ndarray, height: int, width: int) -> float:
    edges = _boundary(pair, width)
    lengths = _area(edges[0]), _area(edges[1])
    if not all(lengths):
        return float(not any(lengths))
    radius = tolerance(height, width)
    edges = _cut_columns(edges, margin=radius)
    matched = edges & _dilate(edges, radius)[::-1]
    found, precision = _area(matched[0]) / lengths[0], _area(matched[1]) / lengths[1]
    return 2 * precision * found / (precision + found) if precision + found else 0.0


def _cut_columns(bits: np.ndarray, margin: int) -> np.ndarray:
    """Only the words in use, then `margin` blank bits or more: shifts run on from each row into the next."""
    used = np.flatnonzero(np.bitwise_or.reduce(bits[0] | bits[1]))
    blank = np.zeros((*bits.shape[:2], (margin + 63) // 64), bits.dtype)
    return np.concatenate([bits[..., used[0] : used[-1] + 1], blank], axis=2)


def _from_right(bits: np.ndarray) -> np.ndarray:
    """Each pixel takes its right neighbour's value."""
    moved = bits >> 1
    moved.ravel()[:-1] |= bits.ravel()[1:] << 63
    return moved


def _from_left(bits: np.ndarray) -> np.ndarray:
    moved = bits << 1
    moved.ravel()[1:] |= bits.ravel()[:-1] >> 63
    return moved


@cache
def _all_but_last_column(width: int, words: int) -> np.ndarray:
    return _pack(np.ones((1, width - 1), bool), words)


def _boundary(bits: np.ndarray, width: int) -> np.ndarray:
    """Pixels that differ from their right, lower or lower-right neighbour, where they have one."""
    below = np.concatenate([bits[:, 1:], bits[:, -1:]], axis=1)
    sideways = (bits ^ _from_right(bits)) | (bits ^ _from_right(below))
    return (bits ^ below) | (sideways & _all_but_last_column(width, bits.shape[2]))


def _dilate(bits: np.ndarray, radius: int) -> np.ndarray:
    """By the disk dx^2 + dy^2 <= r^2, from its rim inwards: each of its columns is widened once more than the next."""
    column, disk, reach = bits.copy(), bits, 0
    for dx in reversed(range(radius)):
        while reach < math.isqrt(radius**2 - dx**2):
            reach += 1
            column[:, reach:] |= bits[:, :-reach]
            column[:, :-reach] |= bits[:, reach:]
        disk = _from_left(disk) | _from_right(disk) | column
    return disk
