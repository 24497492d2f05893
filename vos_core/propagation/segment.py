"""Segment one video of your own: the Python side of `vos segment`. It streams, so memory stays flat."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from vos_core.data.frames import OverlayWriter, stream_frames
from vos_core.data.images import size_fault, size_of
from vos_core.data.masks import VOID, objects_in, read_labels, write_mask
from vos_core.errors import InputError
from vos_core.files import atomic
from vos_core.models import weights
from vos_core.models.runtime import Runtime, fetch
from vos_core.propagation.tracker import PLAIN_RULES, Tracker
from vos_core.study.recipe import Infer
from vos_core.threads import map_ahead


def load_tracker(weights_file: str | Path, rules: Infer = PLAIN_RULES, runtime: Runtime | None = None) -> Tracker:
    """A tracker for one video: call `step(rgb, mask)` on its first frame and `step(rgb)` on the rest."""
    runtime = runtime or Runtime()
    return Tracker(runtime.for_inference(weights.load(Path(weights_file))), rules, runtime)


def segment(
    video: str | Path, mask: str | Path, tracker: Tracker, out: str | Path, threshold: int | None = None
) -> int:
    """Write `out/masks/<frame>.png` and `out/overlay.mp4` from the first frame's mask; return the number of frames."""
    masks_folder, overlay_file = Path(out, "masks"), Path(out, "overlay.mp4")
    if taken := [path for path in (masks_folder, overlay_file) if path.exists()]:
        raise InputError(f"{taken[0]} exists already. Remove it, or write to another folder.")
    if tracker.ids:
        raise InputError("This tracker has followed another video. Make a new one with load_tracker.")
    frames, given = stream_frames(Path(video)), read_labels(Path(mask), threshold)
    if not objects_in(given):
        raise InputError(f"{mask}: no object is marked. Give the first frame's mask, with 0 for the background.")

    def labelled() -> Iterator[tuple[str, np.ndarray, Callable[[], np.ndarray]]]:
        for index, (name, rgb) in enumerate(frames):
            if size_of(rgb) != size_of(given):
                raise size_fault(Path(mask), size_of(given), size_of(rgb))
            yield name, rgb, fetch(tracker.step(rgb, given * (given != VOID) if index == 0 else None))

    def write(frame: tuple[str, np.ndarray, Callable[[], np.ndarray]]) -> None:
        name, rgb, labels = frame[0], frame[1], frame[2]()
        write_mask(scratch / f"{name}.png", labels)
        overlay.write(rgb, labels)

    with atomic(masks_folder) as scratch, OverlayWriter(overlay_file, frames.fps) as overlay:
        scratch.mkdir()
        written = map_ahead(write, labelled())
        return sum(1 for _ in track(written, "Segmenting", frames.count or None, console=Console(stderr=True)))
