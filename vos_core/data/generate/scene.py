"""Cast a scene and film it. Points and lengths are in the units of `motion`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from vos_core.data.generate.appearance import backdrop, blend, palette, silhouette, texture
from vos_core.data.generate.motion import crowding, paths, poses, sway

AREA = (0.04, 0.09)  # an object's share of the frame


@dataclass(frozen=True)
class Actor:
    """A textured cut-out on a square tile, and its place, pose and bend in every frame."""

    label: int  # 0 where it counts as background
    tile: np.ndarray  # (size, size, 4): colour and opacity
    area: float
    path: np.ndarray
    pose: np.ndarray  # maps the tile, from -1 - i to 1 + i, into the frame
    phase: np.ndarray  # (frames, 2), of the waves that bend it

    @property
    def disc(self) -> tuple[np.ndarray, float]:
        return self.path, reach(self.area)


def reach(area: float) -> float:
    """About how far a body of this area extends from its centre, limbs included."""
    return 0.8 * area**0.5


def film(rng: Generator, height: int, width: int, frames: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each frame of a new scene as a uint8 image (H, W, 3) and its labels (H, W)."""
    unit = (height * width) ** 0.5
    y, x = np.mgrid[:height, :width]
    grid = ((x - width / 2 + 1j * (y - height / 2)) / unit).astype(np.complex64)

    colours = palette(rng, unlike=np.empty((0, 3)))
    colours = 0.5 * colours + 0.5 * float(colours.mean())  # muted, which leaves contrast for the objects
    ground = backdrop(rng, round(1.5 * unit), colours)
    actors = cast(rng, frames, complex(width, height) / (2 * unit), round(0.6 * unit), colours)
    pan = 0.25 * (sway(rng, frames, 120) + 1j * sway(rng, frames, 120))
    camera = poses(rng, frames, zoom=0.1, turn=0.12) / 0.9
    light = 1 + 0.1 * sway(rng, frames, 50)[:, None] + 0.03 * np.stack([sway(rng, frames, 50) for _ in range(3)], 1)

    for frame in range(frames):
        image = sample(ground, grid * complex(camera[frame]) + complex(pan[frame]), cv2.BORDER_REFLECT)
        labels = np.zeros((height, width), np.uint8)
        for actor in actors:
            draw(actor, frame, grid, image, labels)
        image = cv2.transform(image, np.diag(255 * light[frame]))
        image += 8 * (rng.random(image.shape, dtype=np.float32) - 0.5)  # type: ignore[arg-type]  # it is float32
        yield np.clip(image, 0, 255).astype(np.uint8), labels


def cast(rng: Generator, frames: int, corner: complex, size: int, colours: np.ndarray) -> list[Actor]:
    """The actors from back to front: a bystander, look-alikes, the labelled objects and perhaps an occluder."""
    actors: list[Actor] = []

    def new_tile(elongation: float) -> np.ndarray:
        nonlocal colours
        own = palette(rng, unlike=colours)
        colours = np.concatenate([colours, own[:1]])
        return np.dstack([texture(rng, size, own), silhouette(rng, size, elongation)])

    def enter(label: int, tile: np.ndarray, area: float, avoid: Sequence[Actor], cross: Sequence[Actor] = ()) -> Actor:
        """Choose a path that starts in the clear, keeps away from `avoid` and runs into one of `cross`."""
        candidates = paths(rng, frames, 0.8 * corner)
        cost = 10 * crowding(candidates, reach(area), [actor.disc for actor in actors])[:, 0]
        cost += 5 * crowding(candidates, reach(area), [actor.disc for actor in avoid]).max(axis=1)
        cost += np.abs(crowding(candidates, reach(area), [actor.disc for actor in cross]).max(axis=1) - 0.5)
        pose = poses(rng, frames, zoom=0.15, turn=0.5)
        pose *= np.sqrt(area / (4 * tile[..., 3].mean())) / abs(pose[0])
        phase = rng.uniform(0, 2 * np.pi, 2) + np.arange(frames)[:, None] * rng.uniform(0.15, 0.35, 2)
        actors.append(Actor(label, tile, area, candidates[cost.argmin()], pose, phase))
        return actors[-1]

    objects: list[Actor] = []
    for label in range(1, 1 + rng.choice([1, 2, 3], p=[0.1, 0.5, 0.4])):
        objects.append(enter(label, new_tile(rng.uniform(1, 1.7)), rng.uniform(*AREA), avoid=[], cross=objects))
    objects = [objects[index] for index in rng.permutation(len(objects))]  # so that an id says nothing of depth
    occluders = [
        enter(0, new_tile(3.5), rng.uniform(0.015, 0.03), avoid=[], cross=objects) for _ in range(rng.integers(2))
    ]
    twins = [enter(0, twin.tile[::-1].copy(), 0.85 * twin.area, avoid=[twin]) for twin in objects[: rng.integers(1, 3)]]
    bystander = enter(0, new_tile(rng.uniform(1, 1.7)), rng.uniform(0.03, 0.06), avoid=[])
    return [bystander, *twins, *objects, *occluders]


def draw(actor: Actor, frame: int, grid: np.ndarray, image: np.ndarray, labels: np.ndarray) -> None:
    """Paint the actor over `image` with soft edges, and over `labels` wherever it covers most of a pixel."""
    centre, pose = complex(actor.path[frame]), complex(actor.pose[frame])
    rows = slice(*np.searchsorted(grid[:, 0].imag, [centre.imag - abs(pose), centre.imag + abs(pose)]))
    columns = slice(*np.searchsorted(grid[0].real, [centre.real - abs(pose), centre.real + abs(pose)]))
    points = (grid[rows, columns] - centre) / pose
    along, across = actor.phase[frame].tolist()
    points.real += 0.07 * np.sin(4 * points.imag + along)
    points.imag += 0.07 * np.sin(4 * points.real + across)
    patch = sample(actor.tile, points, cv2.BORDER_CONSTANT)
    opacity = patch[..., 3]
    image[rows, columns] = blend(image[rows, columns], cv2.cvtColor(patch, cv2.COLOR_BGRA2BGR), opacity)
    labels[rows, columns][opacity > 0.5] = actor.label


def sample(tile: np.ndarray, points: np.ndarray, border: int) -> np.ndarray:
    """Read a square tile, which spans -1 - i to 1 + i, at complex64 points."""
    pixels = (points + (1 + 1j)) * (len(tile) / 2)
    return cv2.remap(tile, pixels.real, pixels.imag, cv2.INTER_LINEAR, borderMode=border)
