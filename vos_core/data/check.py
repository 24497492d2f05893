"""Decode a whole data set, say what it holds, and find every fault at once."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np

from vos_core.component import name_of
from vos_core.data.cores import usable_cores
from vos_core.data.images import size_fault, size_of
from vos_core.data.layouts import survey_split
from vos_core.data.leaks import shared_videos
from vos_core.data.masks import VOID
from vos_core.data.source import Source
from vos_core.data.swaps import swap_fault
from vos_core.data.video import DESCRIBED_VIDEOS, Video, more_videos
from vos_core.errors import InputError
from vos_core.plurals import first_few


@dataclass(frozen=True)
class Contents:
    """What one split holds."""

    videos: int
    frames: int
    masks: int
    objects: int
    sizes: dict[str, int]  # "854x480" -> videos, commonest first
    has_truth: bool
    read: list[str] = field(default_factory=list, compare=False)  # what was read, in the first videos

    def __str__(self) -> str:
        by_noun = {"video": self.videos, "frame": self.frames, "mask": self.masks, "object": self.objects}
        counts = ", ".join(f"1 {noun}" if count == 1 else f"{count} {noun}s" for noun, count in by_noun.items())
        sizes = first_few([f"{size} ({videos})" for size, videos in self.sizes.items()], 3)
        return f"{counts}; sizes {sizes or 'unknown'}" + ("" if self.has_truth else "; given masks only, so not scored")


@dataclass(frozen=True)
class Report:
    source: Source
    splits: dict[str, Contents]
    faults: list[str]

    def summary(self) -> str:
        lines, protocol = [], name_of(self.source.protocol)
        for split, contents in self.splits.items():
            lines += [f"  {split}: {contents}", *(f"    {line}" for line in contents.read)]
        return "\n".join([f"{self.source.root}: {self.source.layout} layout, {protocol} protocol", *lines])


@dataclass
class _Findings:
    video: Video
    size: str | None = None
    range: str = ""  # of frames with more than 8 bits
    shown: dict[int, list[int]] = field(default_factory=dict)  # frame -> objects
    faults: list[str] = field(default_factory=list)


def check_splits(source: Source, splits: list[str], workers: int | None = None) -> Report:
    opened, contents, faults = {}, {}, []
    with ThreadPoolExecutor(workers or usable_cores()) as pool:
        for split in splits:
            videos, listing_faults = survey_split(source, split)
            found = list(
                pool.map(partial(_inspect, evaluated=split != "train", swaps=source.id_swaps == "refuse"), videos)
            )
            faults += listing_faults + [fault for findings in found for fault in findings.faults]
            if not videos:
                continue
            opened[split], contents[split] = videos, _contents(found)
            if split == "train" and not contents[split].has_truth:
                faults.append(f"{source.root}: train has only each object's first mask. Training needs later ones.")
            elif split == "train" and not contents[split].objects and not faults:
                faults.append(f"{source.root}: no mask in train shows an object. Check how the masks were exported.")
    for one, other in combinations(opened, 2):
        faults += shared_videos(opened[one], opened[other], f"{one} and {other}", workers=workers)
    return Report(source, contents, list(dict.fromkeys(faults)))


def _contents(found: list[_Findings]) -> Contents:
    return Contents(
        videos=len(found),
        frames=sum(len(findings.video.frames) for findings in found),
        masks=sum(len(findings.video.masks) for findings in found),
        objects=sum(len(set().union(*findings.shown.values())) for findings in found),
        sizes=dict(Counter(findings.size for findings in found if findings.size).most_common()),
        has_truth=any(findings.video.has_truth for findings in found),
        read=_what_was_read([findings for findings in found if findings.size and findings.shown]),
    )


def _what_was_read(found: list[_Findings]) -> list[str]:
    objects = [f"{each.video.name}: {each.video.describe(each.shown)}" for each in found[:DESCRIBED_VIDEOS]]
    ranges = [f"{each.video.name}: {each.range}" for each in found if each.range]
    return objects + more_videos(len(found)) + ranges[:DESCRIBED_VIDEOS] + more_videos(len(ranges))


def _inspect(video: Video, evaluated: bool, swaps: bool) -> _Findings:
    found, sizes = _Findings(video), {}
    for index in range(len(video.frames)):
        try:
            sizes[index] = size_of(video.read_frame(index))
        except InputError as error:
            found.faults += error.faults
    found.range = video.frame_reader.describe_range() if 0 in sizes else ""
    found.size = Counter(sizes.values()).most_common(1)[0][0] if sizes else None
    found.faults += [
        f"{video.frames[index]}: is {size}, but the video's other frames are {found.size}. Export them at one size."
        for index, size in sizes.items()
        if size != found.size
    ]
    previous: dict[int, np.ndarray] = {}  # the last sound mask, by its frame
    for index, path in video.masks.items():
        try:
            masks = video.read_objects(index)
            found.shown[index] = [label for label in masks.values() if label not in (0, VOID)]
            if index in sizes and size_of(masks.labels) not in (sizes[index], found.size):
                raise size_fault(path, size_of(masks.labels), sizes[index])
            if swaps and len(found.shown[index]) > 1 and sizes.get(index) == found.size == size_of(masks.labels):
                before, previous = previous.get(index - 1), {index: masks.labels}
                if before is not None and (fault := swap_fault(video, index, before, masks.labels)):
                    raise InputError(fault)
        except InputError as error:
            found.faults += error.faults
    if evaluated and len(found.shown) == len(video.masks):
        try:
            (video.scored_objects if video.has_truth else video.object_starts)(found.shown)
        except InputError as error:
            found.faults += error.faults
    return found
