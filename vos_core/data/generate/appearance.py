"""What things look like: colours, textures, silhouettes and backdrops. Images are float32 in [0, 1]."""

import cv2
import numpy as np
from numpy.random import Generator


def noise(rng: Generator, size: int, cells: int) -> np.ndarray:
    """Smooth noise of about unit spread, with `cells` bumps a side: (size, size)."""
    coarse = rng.standard_normal((cells, cells), dtype=np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def palette(rng: Generator, unlike: np.ndarray) -> np.ndarray:
    """Three related colours that stand out from the colours in `unlike`: (N, 3) -> (3, 3)."""
    candidates = np.clip(rng.uniform(0.1, 0.9, (6, 1, 3)) + rng.normal(0, 0.16, (6, 3, 3)), 0, 1)
    contrast = np.linalg.norm(candidates[:, :, None] - unlike, axis=-1).min(axis=(1, 2), initial=np.inf)
    return candidates[contrast.argmax()].astype(np.float32)


def texture(rng: Generator, size: int, colours: np.ndarray) -> np.ndarray:
    """Stripes, spots, checks or marbling, with patches of a third colour and some grain: (size, size, 3)."""
    y, x = np.mgrid[:size, :size].astype(np.float32) * rng.uniform(30, 70) / size
    x += noise(rng, size, 5)
    y += noise(rng, size, 5)
    patterns = [np.sin(x), np.sin(x) + np.sin(y) - 0.7, np.sin(x) * np.sin(y), noise(rng, size, 16)]
    image = np.tile(colours[0], (size, size, 1))
    for colour, field in (colours[1], patterns[rng.integers(len(patterns))]), (colours[2], noise(rng, size, 6) - 0.7):
        image = blend(image, np.tile(colour, (size, size, 1)), np.clip(0.5 + 2 * field, 0, 1))
    return image + 0.03 * noise(rng, size, size // 2)[..., None]


def blend(below: np.ndarray, above: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(below, above, 1 - alpha, alpha)


def silhouette(rng: Generator, size: int, elongation: float) -> np.ndarray:
    """The opacity of a lumpy body with up to four limbs: (size, size)."""
    angle = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    radius = 1 + sum(rng.uniform(0, 0.4 / k) * np.cos(k * angle + rng.uniform(0, 2 * np.pi)) for k in range(2, 6))
    for direction in rng.uniform(0, 2 * np.pi, rng.integers(1, 5)):
        limb = rng.uniform(0.4, 0.9) * np.exp(rng.uniform(15, 40) * (np.cos(angle - direction) - 1))
        radius = np.maximum(radius, 0.8 * radius + limb)
    outline = np.stack([radius * np.cos(angle), radius * np.sin(angle) / elongation], axis=1)
    outline = size * (0.5 + 0.4 * outline / np.max(radius))  # the margin leaves room to deform
    opacity = np.zeros((size, size), np.uint8)
    cv2.fillPoly(opacity, [(16 * outline).astype(np.int32)], (255,), cv2.LINE_AA, shift=4)
    return opacity.astype(np.float32) / 255


def backdrop(rng: Generator, size: int, colours: np.ndarray) -> np.ndarray:
    """A textured ground, strewn with sticks and slabs in shades of its own colours: (size, size, 3)."""
    image = texture(rng, size, colours)
    for _ in range(70):
        colour = rng.choice(colours) + rng.normal(0, 0.07) + rng.normal(0, 0.04, 3)
        x, y, length, breadth = size * rng.uniform((0, 0, 0.03, 0.005), (1, 1, 0.25, 0.06))
        box = ((x, y), (length, breadth), rng.uniform(0, 180))
        if rng.random() < 0.5:
            cv2.ellipse(image, box, colour.tolist(), cv2.FILLED)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), colour.tolist())
    shade = 1 + 0.1 * noise(rng, size, 6) + 0.05 * noise(rng, size, size // 4)
    return cv2.GaussianBlur(image, (3, 3), 0.7) * shade[..., None]
