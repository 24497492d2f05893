"""SA-V's training set, from its mp4 and JSON files to the folders that its val set comes in.

Training picks frames at random, which an mp4 cannot serve quickly; so the annotated frames are decoded once.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vos_core.data.benchmarks import SAV_MASKLETS, SAV_MASKS
from vos_core.data.images import check_size
from vos_core.data.masks import write_mask
from vos_core.data.video_file import VideoFile
from vos_core.errors import InputError
from vos_core.files import atomic

FRAMES = "JPEGImages_6fps"
STEP = 4  # every fourth frame is annotated


def masklet_files(release: Path) -> list[Path]:
    """The manual ones. The automatic masklets beside them are a model's output."""
    return sorted(path for at in ("", "sav_[0-9]*/") for path in release.glob(f"{at}sav_*{SAV_MASKLETS}"))


def unpack_video(masklets: Path, out: Path) -> None:
    """Its masks are written last, so a video that has them is whole, and is skipped."""
    name = masklets.name.removesuffix(SAV_MASKLETS)
    frames_at, masks_at = out / FRAMES / name, out / SAV_MASKS / name
    if masks_at.exists():
        return
    if not (video_file := masklets.with_name(f"{name}.mp4")).is_file():
        raise InputError(f"{video_file}: is missing, though {masklets.name} is there. Unpack its archive again.")
    video = VideoFile(video_file)
    try:
        annotated = json.loads(masklets.read_bytes())["masklet"]
        if not annotated or not annotated[0] or STEP * (len(annotated) - 1) >= video.count:
            raise ValueError(f"{len(annotated)} annotated frames do not fit a video of {video.count}")
        with atomic(masks_at) as scratch:
            _write_masks(annotated, scratch, video, masklets)
            if not frames_at.exists():
                _write_frames(video, len(annotated), frames_at)
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(f"{masklets}: not SA-V's masklets ({error}). Unpack its archive again.") from error


def decode_rle(counts: str, height: int, width: int) -> np.ndarray:
    """COCO's compressed run lengths, which go down the columns and start with the background.

    A number has five bits a character, lowest first; a sixth says that more follow, and the top one is its sign.
    From the fourth run on, it is the difference from the run two before.
    """
    runs: list[int] = []
    number = shift = 0
    for character in counts:
        code = ord(character) - ord("0")
        number, shift = number | (code & 31) << shift, shift + 5
        if not code & 32:
            signed = number - (1 << shift) if code & 16 else number
            runs.append(signed + runs[-2] if len(runs) > 2 else signed)
            number = shift = 0
    if sum(runs) != height * width or min(runs) < 0:
        raise ValueError(f"a mask's runs do not fill {width}x{height} pixels")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def _write_masks(annotated: list[list[dict[str, Any]]], folder: Path, video: VideoFile, path: Path) -> None:
    for position, masks in enumerate(annotated):
        for number, mask in enumerate(masks):
            height, width = mask["size"]
            check_size(path, width, height)
            if f"{width}x{height}" != video.size:
                raise ValueError(f"its masks are {width}x{height}, but the video is {video.size}")
            (own := folder / f"{number:03d}").mkdir(parents=True, exist_ok=True)
            inside = decode_rle(mask["counts"], height, width)
            write_mask(own / f"{STEP * position:05d}.png", np.ascontiguousarray(inside, np.uint8))


def _write_frames(video: VideoFile, count: int, folder: Path) -> None:
    with atomic(folder) as scratch:
        scratch.mkdir()
        for index, rgb in enumerate(video.read(0, STEP * (count - 1) + 1)):
            if index % STEP == 0:
                Image.fromarray(rgb).save(scratch / f"{index:05d}.jpg", quality=95)
