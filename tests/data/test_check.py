import shutil

import numpy as np
import pytest

from tests.data.builders import boxes, clip, davis, folders, refusal, save, vos, youtube
from vos_core.data.check import Contents, check_splits
from vos_core.data.masks import write_mask
from vos_core.data.source import Source


def faults(source, splits=("train", "val")):
    return "\n".join(check_splits(source, list(splits)).faults)


def test_a_sound_data_set_is_counted(tmp_path):
    report = check_splits(davis(tmp_path), ["train", "val"])
    assert report.faults == [] and report.splits["val"] == Contents(2, 8, 8, 3, {"40x24": 2}, has_truth=True)
    assert "val: 2 videos, 8 frames, 8 masks, 3 objects; sizes 40x24 (2)" in vos("check", tmp_path)


def test_every_fault_is_found_at_once(tmp_path):
    davis(tmp_path)
    frames, masks = tmp_path / "JPEGImages/480p", tmp_path / "Annotations/480p"
    (tmp_path / "ImageSets/2017/train.txt").write_text("bear\nbus\nghost\ndog\n")
    (frames / "bear/00001.jpg").write_bytes((frames / "bear/00001.jpg").read_bytes()[:-200])
    save(frames / "bear/00002.jpg", np.zeros((8, 8, 3), np.uint8))
    write_mask(masks / "bus/00001.png", boxes(1).T)
    write_mask(masks / "bus/00002.png", boxes(1)[:20])
    (masks / "camel/00003.png").write_text("<html>")
    found = refusal(vos, "check", tmp_path).splitlines()
    expected = [
        "ghost: no such folder",
        "bear/00001.jpg: not a readable image (image file is truncated",
        "bear/00002.jpg: is 8x8, but the video's other frames are 40x24",
        "bus/00001.png: the mask is 24x40, but its frame is 40x24. One is rotated",
        "bus/00002.png: the mask is 40x20, but its frame is 40x24",
        "camel/00003.png: not a readable image",
        "dog is in both train and val",
    ]
    assert all(cause in fault for cause, fault in zip(expected, found, strict=True))


def test_a_renamed_copy_of_a_training_video_is_a_leak(tmp_path):
    source = davis(tmp_path)
    shutil.copytree(tmp_path / "JPEGImages/480p/bear", tmp_path / "JPEGImages/480p/dog", dirs_exist_ok=True)
    assert "dog: has the same frames as" in faults(source)


def test_a_copy_is_found_among_videos_that_open_on_the_same_frame(tmp_path):
    source, frames = davis(tmp_path), tmp_path / "JPEGImages/480p"
    shutil.copy(frames / "bear/00000.jpg", frames / "bus")  # as a title card or a fade from black does
    shutil.copytree(frames / "bear", frames / "dog", dirs_exist_ok=True)
    assert f"dog: has the same frames as {frames / 'bear'}," in faults(source)


def test_what_would_stop_scoring_is_found_before_training(tmp_path):
    val = {"late": [boxes(1), boxes(1, 2), boxes(1, 2)], "short": clip(1, frames=2), "empty": clip(0)}
    found = faults(davis(tmp_path, {"train": {"bear": clip(1)}, "val": val}))
    assert "late/00001.png: object 2 enters after the first frame" in found
    assert "short: nothing can be scored" in found and "empty/00000.png: no object is marked" in found


def test_an_object_that_meta_json_lacks_is_a_fault(tmp_path):
    assert "object 2 is not in meta.json" in faults(youtube(tmp_path, {"v": clip(1, 2)}, {"v": {1: 0}}), ["val"])


@pytest.mark.parametrize(("masks", "cause"), [([boxes(1), None], "Training needs later"), (clip(0), "shows an object")])
def test_train_must_have_something_to_learn(tmp_path, masks, cause):
    assert cause in faults(folders(tmp_path, {"v": masks}, "train"), ["train"])


def test_an_oversized_frame_is_refused(tmp_path):
    source = davis(tmp_path)
    save(tmp_path / "JPEGImages/480p/dog/00000.jpg", np.zeros((1, 8193), np.uint8))
    assert "8193x1 is past the limit" in faults(source)


def test_a_flat_folder_gets_one_message_with_the_trees(tmp_path):
    save(tmp_path / "1.jpg", boxes(1))
    message = refusal(vos, "check", tmp_path)
    assert message.count(str(tmp_path)) == 1 and "JPEGImages/480p/<video>/00000.jpg" in message


def test_options_reach_the_check(tmp_path):
    davis(tmp_path, {"val": {"late": [boxes(1), boxes(1, 2), boxes(1, 2)]}})
    assert "No faults" in vos("check", tmp_path, "--protocol", "late", "--split", "val")
    assert "images/<name>.jpg" in refusal(vos, "check", tmp_path, "--layout", "stills")


@pytest.mark.parametrize(
    ("folder", "layout", "counts"),
    [
        ("ECSSD", "stills", "100 videos, 100 frames, 100 masks, 100 objects"),
        ("YouTubeVOS", "youtube_vos", "1 video, 15 frames, 15 masks, 5 objects"),
        ("void", "folders", "1 video, 2 frames, 2 masks, 2 objects"),
    ],
)
def test_real_samples_are_recognised_and_pass(sample_data, folder, layout, counts):
    output = vos("check", sample_data / folder)
    assert f"{layout} layout" in output and counts in output


def test_real_test_dev_passes_without_truth(sample_data):
    report = check_splits(Source(root=sample_data / "DAVIS", layout="davis2017"), ["test-dev"])
    assert report.faults == [] and "not scored" in report.summary()
