"""A checked zip of predictions, for a split whose truth only a benchmark's server has."""

import io
import zipfile
from pathlib import Path

from vos_core.data.images import size_of
from vos_core.data.masks import objects_in, write_mask
from vos_core.data.video import Video
from vos_core.errors import InputError
from vos_core.files import atomic
from vos_core.scoring.predictions import Prediction, prediction_folders


def write_submission(videos: list[Video], predictions: Path, zip_path: Path, layout: str) -> None:
    """Zip a palette PNG for every frame. Nothing is written unless each is there, at its size, with only given ids."""
    prefix = "Annotations/" if layout == "youtube_vos" else ""
    faults: list[str] = []
    with atomic(zip_path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for video, folder in zip(videos, prediction_folders(videos, predictions), strict=True):
            try:
                faults += _add_video(archive, prefix, video, Prediction(video, folder))
            except InputError as error:
                faults += error.faults
        if faults:
            raise InputError(*faults)


def _add_video(archive: zipfile.ZipFile, prefix: str, video: Video, prediction: Prediction) -> list[str]:
    given = video.given_masks()
    size = size_of(given[min(given)])
    for index, frame in enumerate(video.frames):
        if (labels := prediction.read(index, size)) is not None:
            png = io.BytesIO()
            write_mask(png, labels)  # servers read indices, whatever form the prediction came in
            entry = zipfile.ZipInfo(f"{prefix}{video.name}/{frame.stem}.png")  # undated: same masks, same zip
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, png.getvalue())
    return prediction.faults(range(len(video.frames)), {label for mask in given.values() for label in objects_in(mask)})
