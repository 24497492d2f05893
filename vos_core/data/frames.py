"""Frames in from a video file or a folder, and an overlay video out, one frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from vos_core.data.images import SUFFIXES, check_size, list_images, natural, read_image, size_of
from vos_core.data.masks import PALETTE, VOID
from vos_core.errors import InputError
from vos_core.files import atomic

DEFAULT_FPS = 24.0  # for folders, and for files that do not say


@dataclass(frozen=True)
class FrameStream:
    """Iterating yields (name, uint8 RGB), from the start each time. A name has no suffix."""

    _frames: Callable[[], Iterator[tuple[str, np.ndarray]]]
    count: int  # a video file's header only estimates it
    fps: float

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        return self._frames()


def stream_frames(path: Path) -> FrameStream:
    if path.is_dir():
        if not (images := list_images(path)):
            raise InputError(f"{path}: holds no images. Give a video file, or one video's folder of frames.")
        return FrameStream(partial(_folder_frames, images), len(images), DEFAULT_FPS)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Give a video file, or one video's folder of frames.")
    if path.suffix.lower().lstrip(".") in SUFFIXES:
        raise InputError(f"{path}: is one image. Give its folder, or a video file.")
    capture = _open(path)
    frames, fps = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    capture.release()
    return FrameStream(partial(_file_frames, path), max(int(frames), 0), fps if 0 < fps <= 1000 else DEFAULT_FPS)


def _folder_frames(images: dict[str, Path]) -> Iterator[tuple[str, np.ndarray]]:
    size = None
    for name in natural(images):
        rgb = read_image(images[name])
        if size_of(rgb) != (size := size or size_of(rgb)):
            raise InputError(f"{images[name]}: is {size_of(rgb)}, but the first frame is {size}. Use one size.")
        yield name, rgb


def _unreadable(path: Path) -> InputError:
    return InputError(f"{path}: not a video that can be decoded. Convert it to H.264 mp4, or to a folder of frames.")


def _open(path: Path) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)  # absolute, or FFmpeg reads "a:b.mp4" as a URL
    if not capture.isOpened():
        raise _unreadable(path)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # phones store portrait video on its side
    check_size(path, int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    return capture


def _file_frames(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    capture = _open(path)
    try:
        for index in count():
            decoded, bgr = capture.read()
            if not decoded and index == 0:
                raise _unreadable(path)
            if not decoded:
                return
            yield f"{index:05d}", cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    finally:
        capture.release()


def overlay(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The frame with each object tinted in its palette colour and outlined in white."""
    labels = np.where(labels == VOID, 0, labels).astype(np.uint8)
    inside = labels > 0
    painted = rgb.copy()
    painted[inside] = rgb[inside] // 2 + np.minimum(PALETTE[labels[inside]], 127)
    painted[inside & (cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0)] = 255
    return painted


class OverlayWriter:
    """Writes an mp4 that appears under `path` only when the `with` block succeeds."""

    def __init__(self, path: Path, fps: float) -> None:
        self.path, self.fps = path, fps
        self._stack = ExitStack()
        self._writer: cv2.VideoWriter | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    def write(self, rgb: np.ndarray, labels: np.ndarray) -> None:
        bgr = cv2.cvtColor(overlay(rgb, labels), cv2.COLOR_RGB2BGR)
        bgr = cv2.copyMakeBorder(bgr, 0, bgr.shape[0] % 2, 0, bgr.shape[1] % 2, cv2.BORDER_REPLICATE)  # even sides only
        self._writer = self._writer or self._start(bgr.shape[1], bgr.shape[0])
        self._writer.write(bgr)

    def _start(self, width: int, height: int) -> cv2.VideoWriter:
        scratch = self._stack.enter_context(atomic(self.path)).resolve()
        codec, fps = cv2.VideoWriter.fourcc(*"mp4v"), round(self.fps, 2)  # MPEG-4 refuses a finer time base
        writer = cv2.VideoWriter(str(scratch), cv2.CAP_FFMPEG, codec, fps, (width, height))
        self._stack.callback(writer.release)
        if not writer.isOpened():
            raise InputError(f"{self.path}: cannot write a {width}x{height} video. Name an .mp4 in a writable folder.")
        return writer
