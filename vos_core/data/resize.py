"""Frames and labels at the size at which a network works."""

import math

import cv2
import numpy as np

from vos_core.data.masks import objects_in

STRIDE = 16


def working_size(height: int, width: int, resolution: int) -> tuple[int, int]:
    """The short side becomes `resolution`; the long side is rounded up to the network's stride."""
    short = min(height, width)
    return (
        math.ceil(height * resolution / short / STRIDE) * STRIDE,
        math.ceil(width * resolution / short / STRIDE) * STRIDE,
    )


def resize_frame(rgb: np.ndarray, resolution: int) -> np.ndarray:
    height, width = working_size(rgb.shape[0], rgb.shape[1], resolution)
    while rgb.shape[0] >= 2 * height:  # halving averages every pixel, and is several times faster than INTER_AREA
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_LINEAR)


def resize_labels(labels: np.ndarray, resolution: int) -> np.ndarray:
    """Nearest neighbour, except that an object too small to survive it keeps one pixel."""
    height, width = working_size(labels.shape[0], labels.shape[1], resolution)
    resized = cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    for lost in sorted(set(objects_in(labels)) - set(objects_in(resized))):
        rows, columns = np.nonzero(labels == lost)
        middle = len(rows) // 2
        resized[rows[middle] * height // labels.shape[0], columns[middle] * width // labels.shape[1]] = lost
    return resized
