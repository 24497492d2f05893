"""How things move.

A point is the complex number x + iy, measured from the middle of the frame in units that give the frame an area
of 1, so a video looks the same at any resolution. Multiplying by a complex `pose` turns and scales.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

SPEED = (0.017, 0.027)  # per frame: slow enough to follow, fast enough that the first mask soon goes stale


def sway(rng: Generator, frames: int, period: float) -> np.ndarray:
    """A sine wave of random phase that repeats about every `period` frames: (frames,)."""
    return np.sin(2 * np.pi * (np.arange(frames) / (period * rng.uniform(0.7, 1.4)) + rng.random()))


def poses(rng: Generator, frames: int, zoom: float, turn: float) -> np.ndarray:
    """Any orientation, then a slow change of up to `zoom` in log scale and `turn` radians: (frames,)."""
    angle = rng.uniform(0, 2 * np.pi) + turn * sway(rng, frames, 70)
    return np.exp(zoom * sway(rng, frames, 50) + 1j * angle)


def paths(rng: Generator, frames: int, corner: complex, count: int = 200) -> np.ndarray:
    """Candidate curved paths that stay between `-corner` and `corner`: (count, frames)."""
    heading = rng.uniform(0, 2 * np.pi, (count, 1)) + rng.normal(0, 0.6, (count, 1)) * sway(rng, frames, 40)
    travel = np.cumsum(rng.uniform(*SPEED, (count, 1)) * np.exp(1j * heading), axis=1)

    def fold(distance: np.ndarray, limit: float) -> np.ndarray:
        # Turns back smoothly at the edge, however long the video.
        return limit * np.sin(rng.uniform(-1.2, 1.2, (count, 1)) + distance / limit)

    return fold(travel.real, corner.real) + 1j * fold(travel.imag, corner.imag)


def crowding(candidates: np.ndarray, radius: float, others: Sequence[tuple[np.ndarray, float]]) -> np.ndarray:
    """How far a disc on each path intrudes on the other (path, radius) discs, from 0 to 1: (count, frames)."""
    intrusion = np.zeros(candidates.shape)
    for path, other_radius in others:
        intrusion = np.maximum(intrusion, 1 - np.abs(candidates - path) / (radius + other_radius))
    return intrusion
