"""Digests of a split's content, for job keys. They hold no absolute path, so a moved folder keeps them."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from vos_core.data.layouts import open_split
from vos_core.data.source import Source
from vos_core.data.video import Video
from vos_core.digests import change_stamp, file_digest
from vos_core.errors import InputError
from vos_core.files import read_json, write_json


@dataclass(frozen=True)
class Fingerprint:
    frames: str
    given: str  # only what `Video.given_masks` depends on
    masks: str
    videos: int


def fingerprint(source: Source, split: str, cache_dir: Path) -> Fingerprint:
    videos = open_split(source, split)
    with ThreadPoolExecutor(8) as pool:
        cache = _Cache(
            cache_dir / f"{_digest(source.root.resolve(), source.model_dump(exclude={'root'}), split)}.json", pool
        )
        pending = [_video_digests(video, cache) for video in videos]
        frames, given, masks = ([part.result() for part in parts] for parts in zip(*pending, strict=True))
    cache.save()
    names = [video.name for video in videos]
    readings = [_reading(video) for video in videos]
    return Fingerprint(
        frames=_digest(names, frames),
        given=_digest(names, given),
        masks=_digest(names, masks, readings),
        videos=len(videos),
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _reading(video: Video) -> object:
    """All that decides, besides their bytes, what a video's masks mean."""
    starts = sorted((video.starts or {}).items())
    always = video.entry, video.reading.threshold, video.one_object, starts, sorted(video.masks)
    folders = video.object_folders.paths if video.object_folders else {}
    objects = [(label, sorted(frames)) for label, frames in folders.items()]
    for_scoring = *(video.submitted or ()), *(video.listed or {}).items()
    return *always, *_stated(video), *objects, *for_scoring, *(["apart"] if video.tracks_apart else [])


def _stated(video: Video) -> list[tuple[str, object]]:
    """A setting counts only when it is set, so that a new one keeps the digests of data that does not use it."""
    return sorted(video.reading.model_dump(exclude={"threshold"}, exclude_none=True).items())


def _mask_files(video: Video) -> list[Path]:
    folders = video.object_folders.paths.values() if video.object_folders else [video.masks]
    return [path for frames in folders for path in frames.values()]


def _files_digest(paths: Sequence[Path]) -> str:
    return _digest([(path.name, file_digest(path)) for path in paths])


def _given_digest(video: Video) -> str:
    if list(parts := video.apart()) != [""]:
        return _digest([(name, _given_digest(part)) for name, part in parts.items()])
    if video.entry != "late" and not video.object_folders:
        return _digest(file_digest(video.masks[0]), video.reading.threshold, video.one_object, *_stated(video))
    try:  # a late object's mask shows the earlier objects too, and those pixels are not given
        given = video.given_masks()
    except InputError:  # the check reports this, together with every other fault
        return _digest(_files_digest(_mask_files(video)), _reading(video))
    return _digest(
        [(index, labels.shape, hashlib.sha256(labels.tobytes()).hexdigest()) for index, labels in given.items()]
    )


def _video_digests(video: Video, cache: _Cache) -> tuple[Future[str], Future[str], Future[str]]:
    masks = _mask_files(video)
    masks_stamp = change_stamp(masks)
    return (
        cache.get(change_stamp(video.frames), "files", partial(_files_digest, video.frames)),
        cache.get(masks_stamp, _reading(video), partial(_given_digest, video)),
        cache.get(masks_stamp, "files", partial(_files_digest, masks)),
    )


class _Cache:
    """Digests by the stamp of their files. Every entry is true for good, so racing writers can only lose some work."""

    def __init__(self, path: Path, pool: ThreadPoolExecutor) -> None:
        self.path, self.pool = path, pool
        self.used: dict[str, Future[str]] = {}
        try:
            self.stored: dict[str, str] = read_json(path)["digests"]
        except OSError, ValueError, KeyError, InputError:
            self.stored = {}

    def get(self, stamp: str | None, kind: object, compute: Callable[[], str]) -> Future[str]:
        if stamp is None:
            return self.pool.submit(compute)
        key = _digest(stamp, kind)
        if key in self.stored:
            self.used[key] = Future()
            self.used[key].set_result(self.stored[key])
        else:
            self.used[key] = self.pool.submit(compute)
        return self.used[key]

    def save(self) -> None:
        if (digests := {key: digest.result() for key, digest in self.used.items()}) != self.stored:
            write_json(self.path, {"digests": digests})
