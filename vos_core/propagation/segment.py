"""Segment one video of your own: the Python side of `vos segment`. It streams, so memory stays flat."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image
from rich.console import Console
from rich.progress import track

from vos_core.data.frames import FrameStream, overlay, stream_frames
from vos_core.data.masks import write_mask
from vos_core.data.reading import PLAIN, Reading
from vos_core.data.video_writer import write_video
from vos_core.errors import InputError
from vos_core.files import atomic
from vos_core.jobs.weights_file import read_model_settings
from vos_core.models import weights
from vos_core.models.sam2_weights import published_weights
from vos_core.propagation.given import GivenMasks, Masks
from vos_core.propagation.tracker import PLAIN_RULES, Tracker
from vos_core.runtime.inference import for_inference
from vos_core.runtime.runtime import Runtime, fetch
from vos_core.study import sam2
from vos_core.study.method_source import usage_of
from vos_core.study.recipe import Infer
from vos_core.study.sources import Sources
from vos_core.threads import map_ahead


def rules_for(model: Mapping[str, Any]) -> Infer:
    """For weights that come without a cell."""
    return Infer(**sam2.RULES) if model["method"] == "sam2" else PLAIN_RULES


def load_tracker(
    weights_file: str | Path,
    rules: Infer | None = None,
    runtime: Runtime | None = None,
    model: Mapping[str, Any] | None = None,
) -> Tracker:
    """A tracker for one video: call `step(rgb, mask)` on a frame that has a mask, and `step(rgb)` on the rest.

    `model` replaces the settings that the file names, as a cell's do that only inference reads.
    """
    runtime, model = runtime or Runtime(), model or read_model_settings(Path(weights_file))
    method, rules = model["method"], rules or rules_for(model)
    if rules.memory_every and not usage_of(method, Sources(Path.cwd())).reads_kept_frames:
        raise InputError(
            f"{weights_file}: its method, {method}, keeps no frames in between, so it would ignore memory_every "
            "(--memory-every). Leave that out, or use a method that reads `past.kept`, such as STM."
        )
    return Tracker(for_inference(runtime, weights.load(Path(weights_file), model)), rules, runtime)


def sam2_tracker(
    size: str = sam2.FOR_ANY_VIDEO["size"],
    resolution: int = sam2.FOR_ANY_VIDEO["resolution"],
    square: bool = sam2.FOR_ANY_VIDEO["square"],
    memory_every: int = sam2.RULES["memory_every"],
    runtime: Runtime | None = None,
) -> Tracker:
    """A tracker with SAM 2.1's published weights, which are downloaded the first time."""
    if size not in sam2.RELEASES:
        raise InputError(f"SAM 2.1 has no size '{size}'. Use {', '.join(sam2.RELEASES)}.")
    if resolution % sam2.STRIDE or not sam2.STRIDE <= resolution <= 2 * sam2.RESOLUTION:
        raise InputError(
            f"The resolution is {resolution}; SAM 2.1 needs a multiple of {sam2.STRIDE}, up to {2 * sam2.RESOLUTION}."
        )
    options = {"size": size, "square": square}
    model = {"method": "sam2", "cues": "M+I+Ref", "network": {"resolution": resolution}, "options": options}
    rules = Infer(**sam2.RULES | {"memory_every": memory_every})
    return load_tracker(published_weights(sam2.RELEASES[size]), rules, runtime, model)


def segment(
    video: str | Path,
    mask: Masks,
    tracker: Tracker,
    out: str | Path,
    threshold: int | None = None,
    *,
    reading: Reading = PLAIN,
) -> int:
    """Print what was read, write `out/masks/<frame>.png` and `out/overlay.mp4`, and return the number of frames."""
    masks_folder, overlay_file = Path(out, "masks"), Path(out, "overlay.mp4")
    if taken := [path for path in (masks_folder, overlay_file) if path.exists()]:
        raise InputError(f"{taken[0]} exists already. Remove it, or write to another folder.")
    if tracker.ids:
        raise InputError("This tracker has followed another video. Make a new one with load_tracker.")
    frames = stream_frames(Path(video))
    print(frames.describe(), flush=True)
    if threshold is not None:
        reading = reading.model_copy(update={"threshold": threshold})
    given = GivenMasks(mask, frames, reading)
    print("\n".join(given.describe()), flush=True)

    with atomic(masks_folder) as scratch:
        scratch.mkdir()
        if given.first > 0:
            _track_backwards(frames, given, tracker, scratch)
        _track_forwards(frames, given, tracker, scratch, overlay_file)
    return frames.count


def _track_backwards(frames: FrameStream, given: GivenMasks, tracker: Tracker, folder: Path) -> None:
    """The objects of the earliest mask, through the frames before it. Nothing of this reaches the later frames."""
    backwards = Tracker(tracker.model, tracker.rules, tracker.runtime, tracker.chunk)
    indices = range(given.first, -1, -1)

    def labelled() -> Iterator[tuple[int, Callable[[], np.ndarray]]]:
        for index, rgb in zip(indices, frames.read_backwards(given.first + 1, folder), strict=True):
            yield index, fetch(backwards.step(rgb, given.labels(index)))

    def write(frame: tuple[int, Callable[[], np.ndarray]]) -> None:
        index, labels = frame
        write_mask(folder / f"{frames.name(index)}.png", labels())

    _run("Segmenting backwards", write, labelled(), len(indices))


def _track_forwards(frames: FrameStream, given: GivenMasks, tracker: Tracker, folder: Path, overlay_file: Path) -> None:
    """From the earliest mask on. The overlay needs its frames in order, so it takes the earlier masks from disk."""

    def labelled() -> Iterator[tuple[int, np.ndarray, Callable[[], np.ndarray] | None]]:
        for index, rgb in enumerate(frames.read(0, frames.count)):
            yield index, rgb, fetch(tracker.step(rgb, given.labels(index))) if index >= given.first else None

    def write(frame: tuple[int, np.ndarray, Callable[[], np.ndarray] | None]) -> None:
        index, rgb, wait_for_labels = frame
        file = folder / f"{frames.name(index)}.png"
        if wait_for_labels:
            write_mask(file, labels := wait_for_labels())
        else:
            labels = np.asarray(Image.open(file))
        add_frame(overlay(rgb, labels), frames.time(index))

    with write_video(overlay_file, frames.size, frames.fps) as add_frame:
        _run("Segmenting", write, labelled(), frames.count)


def _run[Frame](title: str, write: Callable[[Frame], None], frames: Iterator[Frame], total: int) -> None:
    """Writing runs in a thread, which has ended when this returns or raises."""
    with closing(cast(Generator[None], map_ahead(write, frames))) as written:
        for _ in track(written, title, total, console=Console(stderr=True)):
            pass
