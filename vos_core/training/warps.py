"""Random crops and warps, drawn on the CPU as coarse grids: for points of the crop, where they lie in the frame."""

import cv2
import numpy as np
from numpy.random import Generator

GRID = 9  # points a side: exact for affine warps, close for splines

Box = tuple[np.ndarray, np.ndarray]  # centre and size, as (x, y)


def box_of(mask: np.ndarray) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([x + width / 2, y + height / 2]), np.array([width, height], float)


def random_crop(rng: Generator, mask: np.ndarray, crop: int, *, zoom: float = 1.25, flip: bool = True) -> np.ndarray:
    """A (GRID, GRID, 2) window that holds a random pixel of the mask, and stays within the frame where it fits."""
    side = crop * zoom ** rng.uniform(-1, 1)
    pixel = np.array(divmod(rng.choice(np.flatnonzero(mask)), mask.shape[1])[::-1]) + 0.5
    room = np.array(mask.shape[::-1]) - side
    corner = np.clip(pixel - side * rng.uniform(0.25, 0.75, 2), np.minimum(room, 0), np.maximum(room, 0))
    steps = side * np.linspace(0.5 / crop, 1 - 0.5 / crop, GRID)  # from the first pixel's centre to the last's
    grid = corner + np.stack(np.meshgrid(steps, steps), -1)
    return grid[:, ::-1] if flip and rng.random() < 0.5 else grid


def random_affine(
    rng: Generator, grid: np.ndarray, box: Box, *, shift: float, scale: float, degrees: float = 0, shear: float = 0
) -> np.ndarray:
    """Move the content by up to `shift` of the box, and scale, turn and shear it about the box's centre."""
    centre, size = box
    turn, slant = np.radians(rng.uniform(-1, 1, 2) * (degrees, shear))
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    matrix = rotation @ [[1, np.tan(slant)], [0, 1]] / (1 + rng.uniform(-scale, scale))
    return (grid - centre - size * rng.uniform(-shift, shift, 2)) @ matrix.T + centre


def random_spline(rng: Generator, grid: np.ndarray, box: Box, *, shift: float = 0.1) -> np.ndarray:
    """A thin-plate spline that moves five points (the box's corners and centre) by up to `shift` of the box."""
    centre, size = box
    anchors = np.array([[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5], [0, 0]])

    def basis(points: np.ndarray) -> np.ndarray:
        squared = np.square(points[:, None] - anchors).sum(-1)
        return np.hstack([squared * np.log(squared + 1e-12), np.ones((len(points), 1)), points])

    rows = basis(anchors)
    system = np.vstack([rows, np.hstack([rows[:, 5:].T, np.zeros((3, 3))])])
    weights = np.linalg.solve(system, np.vstack([rng.uniform(-shift, shift, (5, 2)), np.zeros((3, 2))]))
    return grid + size * (basis(((grid - centre) / size).reshape(-1, 2)) @ weights).reshape(grid.shape)
