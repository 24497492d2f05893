import json
import re
import shutil

import pytest

from tests.micro import write_data
from tests.reporting.fabricate import own_table

OFFICIAL = {"videos": 30, "frames": 1999, "objects": 61}


def caption(study, cell="stm-ref", **scores):
    study.score(cell, study.plan.runs[cell][0].seed, [[50]], **scores)
    (found,) = re.findall("^Study: .*", study.publish("table/own")["table_own.md"], re.M)
    return found


def short_caption(study):
    return study.publish("table/own")["table_own.md"].splitlines()[2]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("alice")
    write_data(root)
    (root / "DAVIS").rename(root / "blurred")
    for split in ("train", "val"):
        for part in ("JPEGImages", "Annotations"):
            for video in (root / "blurred" / part / "480p").glob(f"{split}-*"):
                shutil.copytree(video, root / "lab" / split / part / video.name)
    return root


def own_data(data, **source):
    return {
        "datasets": {"mine": {"root": str(data / "lab"), "layout": "folders", **source}},
        "train": {"data": {"davis": {"weight": 0}, "mine": {}}},
        "evaluate_on": "mine",
        "test_dev": False,
    }


def test_the_archive_with_the_official_checksum_is_davis_2017(fabricate):
    study = fabricate(davis="download", stills="none", **own_table("stm-pretrain"))
    text = caption(study, "stm-pretrain", counts=OFFICIAL)
    assert "Evaluated on DAVIS 2017 val." in text and "Trained on DAVIS 2017 train (40 videos" in text
    assert short_caption(study) == "On DAVIS 2017 val. One seed."
    assert "pretraining used single frames of the training videos" in study.publish("table/own")["table_own.md"]


@pytest.mark.parametrize("checksum", [None, "0" * 64])
def test_another_archive_goes_by_its_own_name(fabricate, checksum):
    downloads = {"train_val": {"url": "https://example.org/alice/blurred.zip?token=secret", "sha256": checksum}}
    text = caption(fabricate(davis="download", downloads=downloads, **own_table("stm-ref")), counts=OFFICIAL)
    assert "the val split of davis, from blurred.zip (30 videos" in text
    assert not [word for word in ("DAVIS 2017", "alice", "secret") if word in text]


@pytest.mark.parametrize(
    ("counts", "sizes"),
    [
        (OFFICIAL, "30 videos, 1,999 frames, 61 objects; not verified as the official data"),
        (OFFICIAL | {"videos": 16}, "16 videos, 1,999 frames, 61 objects; a subset, not DAVIS 2017 val"),
        (OFFICIAL | {"objects": 60}, "30 videos, 1,999 frames, 60 objects; not DAVIS 2017 val"),
    ],
)
def test_a_folder_goes_by_its_own_name_whatever_its_counts(fabricate, data, counts, sizes):
    study = fabricate(davis=str(data / "blurred"), **own_table("stm-ref"))
    text = caption(study, counts=counts)
    assert f"Evaluated on the val split of davis, from the folder blurred ({sizes})." in text
    assert short_caption(study) == f"On davis val ({counts['videos']} videos; {sizes.partition('; ')[2]}). One seed."
    assert "Trained on the train split of davis, from the folder blurred" in text
    assert "alice" not in text + study.publish("cell/stm-ref")["scores.json"]


def test_a_hold_out_is_never_called_val(fabricate, data):
    study = fabricate(**own_data(data, holdout=0.25), **own_table("stm-ref"))
    text = caption(study)
    assert "Evaluated on a hold-out of 25 % from the train split of mine, from the folder lab (" in text
    assert "Trained on the rest of the train split of mine" in text and "val split" not in text
    assert short_caption(study).startswith("On a hold-out from mine train (1 video).")
    assert '"val"' not in study.publish("cell/stm-ref")["scores.json"]


@pytest.mark.parametrize(("source", "doubt"), [({}, ""), ({"holdout": 0.25}, ", which may include these videos")])
def test_no_caption_hides_what_sam_was_trained_on(fabricate, data, source, doubt):
    settings = own_table("stm-ref", "sam", cells={"sam": {"method": "sam2", "stages": []}})
    settings["matrix"]["tables"]["own"]["caption"] = "On unseen videos."
    tex = fabricate(**own_data(data, **source), **settings).publish("table/own")["table_own.tex"]
    assert f"SAM 2.1 was trained on its authors' data{doubt}." in tex


def test_two_splits_of_a_generated_task_have_different_headings(fabricate):
    settings = own_table("stm-ref")
    settings["matrix"]["tables"]["own"]["datasets"] = ["hidden", "hidden/test-dev"]
    table = fabricate(datasets={"hidden": {"task": "occlusion"}}, **settings).publish("table/own")["table_own.md"]
    assert "Generated hidden: G" in table and "Generated hidden test-dev: G" in table


def test_generated_videos_are_never_called_davis(fabricate):
    study = fabricate(**own_table("stm-ref"))
    assert "generated val videos, not DAVIS (30 videos" in caption(study, counts=OFFICIAL)
    cell = json.loads(study.publish("cell/stm-ref")["scores.json"])
    assert cell["settings"]["evaluate_on"] == "generated videos"
    assert "davis" not in str([cell[part] for part in ("settings", "evaluated_on", "trained_on")])
    assert "train.data generated videos (davis + youtube_vos)" in fabricate(tables=[5]).publish("table/5")["table5.md"]


@pytest.mark.parametrize(
    ("videos", "added"), [(30, ""), (16, " On davis val (16 videos; a subset, not DAVIS 2017 val).")]
)
def test_a_users_caption_cannot_pass_a_subset_for_davis(fabricate, data, videos, added):
    settings = own_table("stm-ref")
    settings["matrix"]["tables"]["own"]["caption"] = "Results on DAVIS 2017 val."
    study = fabricate(davis=str(data / "blurred"), **settings)
    caption(study, counts=OFFICIAL | {"videos": videos})
    tex = study.publish("table/own")["table_own.tex"]
    assert re.findall(r"caption\{(.*?) ?\}", tex) == [f"Results on DAVIS 2017 val.{added}"]


@pytest.mark.parametrize(
    ("cell", "scores", "frames"),
    [
        ("stm-ref", {"propagated_frames": 6}, "all 6 frames propagated, 4 of them annotated"),
        ("stm-ref", {"propagated_frames": 4}, "4 frames"),
        ("stm-ref", {}, "4 annotated frames"),
        ("theirs", {"propagated_frames": 6}, "4 annotated frames"),
    ],
)
def test_sparse_labels_say_what_was_propagated_where_we_know(fabricate, data, cell, scores, frames):
    cells = {"theirs": {"masks": str(data / "lab/val/Annotations")}}
    study = fabricate(**own_data(data), **own_table(cell, cells=cells))
    counts = {"videos": 1, "frames": 4, "objects": 2}
    assert f"(1 video, {frames}, 2 objects)" in caption(study, cell, counts=counts, **scores)
