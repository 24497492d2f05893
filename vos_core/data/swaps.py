"""Objects that trade ids from one frame to the next, as when an export numbers each frame's objects anew.

A false alarm would stop a study, so only the plain case counts: adjacent frames, in which objects take each other's
places exactly, while the pictures say that nothing moved there.
"""

import re

import numpy as np

from vos_core.data.masks import VOID
from vos_core.data.reading import setting_text
from vos_core.data.video import Video

SAME_PLACE = 0.6  # IoU
LEAST_AREA = 50  # pixels; smaller objects cover each other's places by chance


def swap_fault(video: Video, index: int, before: np.ndarray, now: np.ndarray) -> str | None:
    """From the labels of the frames `index - 1` and `index`."""
    if not _are_adjacent(video.frames[index - 1].stem, video.frames[index].stem):
        return None
    if not (taken_by := _traded_places(before, now)):
        return None
    earlier, later = video.read_frame(index - 1), video.read_frame(index)

    def change(old: int, new: int) -> float:
        return float(abs(earlier[before == old].mean(axis=0) - later[now == new].mean(axis=0)).sum())

    if sum(change(old, old) for old in taken_by) < sum(change(old, new) for old, new in taken_by.items()):
        return None  # each id kept its looks, so the objects did change places
    return (
        f"{video.masks[index]}: objects {' and '.join(map(str, taken_by))} seem to swap ids in frame "
        f"{video.frames[index].stem}: each lies where another was a frame before. Give an object one id in all frames; "
        f"or, if the ids are meant, set {setting_text('id_swaps', 'allow')}."
    )


def _are_adjacent(one: str, other: str) -> bool:
    """Not if the names say that frames were left out, as YouTube-VOS's 00005 and 00010 do."""
    numbers = [re.findall(r"[0-9]+", stem) for stem in (one, other)]
    return not all(numbers) or int(numbers[1][-1]) - int(numbers[0][-1]) == 1


def _traded_places(before: np.ndarray, now: np.ndarray) -> dict[int, int]:
    """Id -> the other id that now has its place, for objects that trade places among themselves."""
    changed = (before != now) & (before > 0) & (now > 0)
    pairs, overlaps = np.unique(before[changed].astype(np.int32) * 256 + now[changed], return_counts=True)
    taken_by = {}
    for pair, overlap in zip(pairs.tolist(), overlaps.tolist(), strict=True):
        old, new = divmod(pair, 256)
        if overlap >= LEAST_AREA and VOID not in (old, new):
            union = np.count_nonzero(before == old) + np.count_nonzero(now == new) - overlap
            if overlap >= SAME_PLACE * union:
                taken_by[old] = new
    while outsiders := taken_by.keys() - taken_by.values():  # as in a queue that moves up
        taken_by = {old: new for old, new in taken_by.items() if old not in outsiders}
    return taken_by
