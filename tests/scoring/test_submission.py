import zipfile

import numpy as np
from PIL import Image

from tests.data.builders import boxes, clip, davis, refusal, save, write_masks, youtube
from vos_core.data.layouts import open_split
from vos_core.scoring.submission import write_submission

GIVEN = [boxes(1), None, None]


def test_davis_wants_palette_masks_at_the_root(tmp_path):
    videos = open_split(davis(tmp_path, {"test-dev": {"v": GIVEN}}), "test-dev")
    write_masks(tmp_path / "pred/v", clip(1, frames=3))
    save(tmp_path / "pred/v/00002.png", boxes(255))
    (tmp_path / "pred/v/.DS_Store").touch()
    write_submission(videos, tmp_path / "pred", tmp_path / "out.zip", "davis2017")
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert archive.namelist() == ["v/00000.png", "v/00001.png", "v/00002.png"]
        with Image.open(archive.open("v/00002.png")) as image:
            assert image.mode == "P" and np.array_equal(image, boxes(1))


def test_youtube_vos_wants_them_under_annotations(tmp_path):
    videos = open_split(youtube(tmp_path, {"v": [boxes(1), boxes(0, 3), None]}, {"v": {1: 0, 3: 1}}), "val")
    write_masks(tmp_path / "pred/v", clip(1, 3, frames=3), step=5)
    write_submission(videos, tmp_path / "pred", tmp_path / "out.zip", "youtube_vos")
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert archive.namelist() == [f"Annotations/v/{stem}.png" for stem in ("00000", "00005", "00010")]


def test_a_faulty_submission_is_not_written(tmp_path):
    videos = open_split(davis(tmp_path, {"test-dev": {"a": GIVEN, "b": GIVEN}}), "test-dev")
    write_masks(tmp_path / "pred/a", [boxes(1, 2), boxes(1).T, None])
    message = refusal(write_submission, videos, tmp_path / "pred", tmp_path / "out/out.zip", "davis2017")
    assert all(cause in message for cause in ("predicts id 2", "is 24x40", "lacks 00002.png", "the video b"))
    assert not list((tmp_path / "out").iterdir())
