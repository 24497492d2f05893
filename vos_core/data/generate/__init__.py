"""Seeded synthetic videos in the DAVIS layout, and stills, for studies that need no data set."""

from pathlib import Path

import cv2
import numpy as np

from vos_core.data.generate.scene import film
from vos_core.data.generate.tasks import film_task
from vos_core.data.masks import write_mask


def generate(
    root: Path,
    *,
    seed: int,
    height: int,
    width: int,
    frames: int,
    train: int,
    val: int,
    test_dev: int,
    stills: int,
    task: str | None = None,
    sham: bool = False,
) -> None:
    """Write `root/DAVIS`, with a mask for every frame of every split, and `root/stills`.

    With a `task`, the videos are those of a positive control.
    """
    davis = root / "DAVIS"
    lists = davis / "ImageSets/2017"
    lists.mkdir(parents=True, exist_ok=True)
    for split, count in {"train": train, "val": val, "test-dev": test_dev}.items():
        videos = [f"{split}-{index:03d}" for index in range(count)]
        (lists / f"{split}.txt").write_text("".join(f"{video}\n" for video in videos))
        for video in videos:
            images, masks = davis / "JPEGImages/480p" / video, davis / "Annotations/480p" / video
            shape = _rng(seed, video), height, width, frames
            scene = film_task(*shape, task, sham, train=split == "train") if task else film(*shape)
            for frame, (image, labels) in enumerate(scene):
                _write(images / f"{frame:05d}.jpg", image, masks / f"{frame:05d}.png", labels)
    for name in (f"still-{index:05d}" for index in range(stills)):
        image, labels = next(film(_rng(seed, name), height, width, frames=1))
        _write(root / f"stills/images/{name}.jpg", image, root / f"stills/masks/{name}.png", labels)


def _rng(seed: int, name: str) -> np.random.Generator:
    """A stream of its own for each name, so that changing one count changes no other video."""
    return np.random.default_rng([seed, *name.encode()])


def _write(image_path: Path, image: np.ndarray, mask_path: Path, labels: np.ndarray) -> None:
    for path in (image_path, mask_path):
        path.parent.mkdir(parents=True, exist_ok=True)
    # Unlike `imwrite`, this raises when the disk is full.
    image_path.write_bytes(cv2.imencode(".jpg", image)[1].tobytes())
    write_mask(mask_path, labels)
