"""Positive controls: small scenes that only one thing can solve. In a sham, that thing has nothing true to tell.

Points are complex numbers as in `motion`, but the frame spans -1 - i to 1 + i.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from vos_core.data.generate.appearance import noise
from vos_core.data.generate.motion import sway

Frames = Iterator[tuple[np.ndarray, np.ndarray]]  # images in 0..1, and the object's mask
LOOK_ALIKES = 3  # the object included
RADIUS = 0.3
WHITE = 1.0


def camouflage(rng: Generator, grid: np.ndarray, frames: int, sham: bool, train: bool) -> Frames:
    """The object has the ground's texture, so only its motion shows it. In the sham, no two frames share a texture."""
    ground, skin = _speckles(rng, grid), _speckles(rng, grid)
    path = 0.5 * (sway(rng, frames, 16) + 1j * sway(rng, frames, 16))
    for centre in path:
        if sham:
            ground, skin = _speckles(rng, grid), _speckles(rng, grid)
        mask = abs(grid - centre) < 0.4
        shift = round(centre.imag * len(grid) / 2), round(centre.real * len(grid[0]) / 2)
        yield np.where(mask[..., None], np.roll(skin, shift, (0, 1)), ground), mask


def occlusion(rng: Generator, grid: np.ndarray, frames: int, sham: bool, train: bool) -> Frames:
    """A curtain hides all, and look-alikes come back in new places. In the sham, the object comes back as another."""
    ground, curtain, colours = _ground(rng, grid), _ground(rng, grid), _colours(rng)
    for shot, length in enumerate(_shots(rng, frames)):
        if sham and shot == 1:
            colours = np.roll(colours, 1, axis=0)
        for frame, centres in enumerate(_circling(rng, length)):
            if shot and not frame:
                yield curtain, np.zeros(grid.shape, bool)
            else:
                yield _discs(ground, grid, centres, colours), abs(grid - centres[0]) < RADIUS


def cuts(rng: Generator, grid: np.ndarray, frames: int, sham: bool, train: bool) -> Frames:
    """At a cut, the object can only be guessed. In the next frame a spot marks it, or in the sham a look-alike.

    Given true previous masks, a network has no need of the spot.
    """
    for shot, length in enumerate(_shots(rng, frames)):
        ground, colours = _ground(rng, grid), _colours(rng)
        for frame, centres in enumerate(_circling(rng, length)):
            image = _discs(ground, grid, centres, colours)
            if shot and frame == 1:
                image[abs(grid - centres[1 if sham else 0]) < RADIUS / 2] = WHITE
            yield image, abs(grid - centres[0]) < RADIUS


def rims(rng: Generator, grid: np.ndarray, frames: int, sham: bool, train: bool) -> Frames:
    """A white rim is background in training, and part of the object later. The sham's first mask does not say so."""
    ground, colours = _ground(rng, grid), _colours(rng)
    for frame, centres in enumerate(_circling(rng, frames)):
        image = _discs(_discs(ground, grid, centres, np.full_like(colours, WHITE), 0.4), grid, centres, colours, 0.25)
        yield image, abs(grid - centres[0]) < (0.25 if train or (sham and not frame) else 0.4)


def _shots(rng: Generator, frames: int) -> list[int]:
    """Lengths that add up to `frames`."""
    starts = np.cumsum([rng.integers(2, 4), *rng.integers(3, 6, frames)])
    return np.diff([0, *starts[starts < frames], frames]).tolist()


def _circling(rng: Generator, frames: int) -> np.ndarray:
    """The centres of discs that go round the middle and never touch, in any order: (frames, LOOK_ALIKES)."""
    turns = rng.random() + rng.permutation(LOOK_ALIKES) / LOOK_ALIKES
    turns = turns + rng.choice([-1, 1]) * rng.uniform(0.015, 0.03) * np.arange(frames)[:, None]
    return rng.uniform(0.5, 0.6) * np.exp(2j * np.pi * turns)


def _colours(rng: Generator) -> np.ndarray:
    """Hues that are evenly spaced from a random one, so that no colour is more often the object's: (LOOK_ALIKES, 3)."""
    hues = rng.random() + rng.permutation(LOOK_ALIKES)[:, None] / LOOK_ALIKES
    return 0.5 + 0.4 * np.cos(2 * np.pi * (hues + np.arange(3) / 3))


def _speckles(rng: Generator, grid: np.ndarray, cells: int = 24, contrast: float = 0.2) -> np.ndarray:
    channels = np.dstack([noise(rng, max(grid.shape), cells) for _ in range(3)])
    return 0.5 + contrast * channels[: len(grid), : len(grid[0])]


def _ground(rng: Generator, grid: np.ndarray) -> np.ndarray:
    return _speckles(rng, grid, cells=8, contrast=0.04)


def _discs(
    ground: np.ndarray, grid: np.ndarray, centres: np.ndarray, colours: np.ndarray, radius: float = RADIUS
) -> np.ndarray:
    image = ground.copy()
    for centre, colour in zip(centres, colours, strict=True):
        image[abs(grid - centre) < radius] = colour
    return image


TASKS = {"camouflage": camouflage, "occlusion": occlusion, "cuts": cuts, "rims": rims}


def film_task(
    rng: Generator, height: int, width: int, frames: int, task: str, sham: bool, train: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """As `scene.film`."""
    grid = np.linspace(-1, 1, width) + 1j * np.linspace(-1, 1, height)[:, None]
    for image, mask in TASKS[task](rng, grid, frames, sham, train):
        yield (255 * image.clip(0, 1)).astype(np.uint8), mask.astype(np.uint8)
