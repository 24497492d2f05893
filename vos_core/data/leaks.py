"""What two splits have in common, which would leak into the score."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from vos_core.data.copies import Frame, find_copies
from vos_core.data.cores import usable_cores
from vos_core.data.lists import some_names
from vos_core.data.video import Video

MOST_LINES = 20


def shared_videos(
    some: list[Video], others: list[Video], splits: str, *, names_count: bool = True, workers: int | None = None
) -> list[str]:
    """A fault for each of `others` that has the name of one of `some`, and for each pair that shares a frame."""
    names = {video.name for video in some} if names_count else set()
    faults = [(video.name, _shared_name(video, splits)) for video in others if video.name in names]
    with ThreadPoolExecutor(workers or usable_cores()) as pool:
        copies = find_copies([video for video in others if video.name not in names], some, pool)
    by_folders: dict[tuple[Path, Path], list[tuple[Frame, Frame]]] = {}  # stills share a folder, so they count as one
    for frame, copy in copies:
        by_folders.setdefault((frame.path.parent, copy.path.parent), []).append((frame, copy))
    faults += [(shared[0][0].video.name, _shared_frames(shared, splits)) for shared in by_folders.values()]
    lines = [line for _, line in faults[:MOST_LINES]]
    if rest := faults[MOST_LINES:]:
        lines.append(f"{len(rest)} more like these between {splits}, for {some_names({name for name, _ in rest})}.")
    return lines


def _shared_name(video: Video, splits: str) -> str:
    return (
        f"{video.frames[0].parent}: the video {video.name} is in both {splits}, which leaks into the score. "
        "Remove it from one, or rename it if they are different videos."
    )


def _shared_frames(shared: list[tuple[Frame, Frame]], splits: str) -> str:
    frame, copy = shared[0]
    count = len({each.path for each, _ in shared})
    if len(copy.video.frames) == 1:
        stills = {each.video.name for _, each in shared}
        fix = f"Leave out all stills from this video ({some_names(stills)})"
    else:
        fix = "Leave one of the two videos out"
    return (
        f"{frame.path.parent}: has the same frames as {copy.path.parent}, {count} of its {len(frame.video.frames)} "
        f"({frame.path.name} is {copy.path.name} there). They are in both {splits}, which leaks into the score. "
        f"{fix}, by a list of those to keep: `train: {{videos: keep.txt}}`. See docs/leaks.md."
    )
