"""Cells that are the training and inference commands of another repository."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from tests.micro import CHECKOUT, Folder, table_of, write_data
from tests.own_repository import OWN_CELL, SEE, write_files, write_repository
from vos_core.cli.run import call_stage
from vos_core.data.masks import write_mask
from vos_core.errors import InputError
from vos_core.jobs.differences import Differences
from vos_core.jobs.execution import execute, open_job
from vos_core.jobs.keeping import keep_old_results
from vos_core.jobs.status import run_status
from vos_core.jobs.usage import find_usage
from vos_core.planning.descriptions import describe_cell
from vos_core.planning.estimate import Estimator
from vos_core.study.commands import filled_in, with_options
from vos_core.study.yaml_files import parse_yaml


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_data(tmp_path_factory.mktemp("data"))["davis"]


@pytest.fixture
def study(tmp_path, data, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    study = Folder(tmp_path / "study", table_of("own"), {"davis": data, "stills": "none", "seeds": [0]})
    study.code = write_repository(tmp_path / "repository")
    (study.path / "workflow/matrix.yaml").write_text("{cells: {}, tables: {}}")
    change(study, **OWN_CELL, code=str(study.code))
    return study


def change(study, cell="own", **settings):
    study.change({"matrix": {"cells": {cell: settings}}})


def keys(study, cell="own"):
    """Of its training and its inference."""
    return [name for name in study.plan().jobs_of(cell) if name.startswith("command_")]


def seen(study, stage, cell="own"):
    return json.loads(next(study.job(cell, f"command_{stage}").glob("*/seen.json")).read_text())


def test_values_become_arguments_as_they_are_spelt():
    options = parse_yaml("{a: 1e-3, b: 007, c: no, d: [1, 2], use_amp: yes, e: 'x; rm $HOME {out}'}", "test")
    command = ["{a}", "--b={b}", "{c}", "{--c}", "{--use-amp}", "{d}", "d=[{d}]", "{e}", "{{a}}", '{"k": {"n": 1}}']
    filled = [filled_in(each, {"out": "OUT"}.get) for each in with_options([*command, "{out}/x"], options)]
    expected = ["1e-3", "--b=007", "no", "--use-amp", "1", "2", "d=[1,2]", "x; rm $HOME {out}", "{a}", command[-1]]
    assert filled == [*expected, "OUT/x"]


def test_training_sees_train_videos_and_inference_the_given_masks_alone(study, data, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "own-a,own-b")
    study.change({"davis": {"root": data, "layout": "davis2017", "holdout": 0.3}})
    before = keys(study)
    study.build("own")
    training, inference = seen(study, "train"), seen(study, "infer")
    (held_out,) = inference["meta"]["videos"]
    assert {*training["meta"]["videos"], held_out} == {"train-000", "train-001", "train-002"}
    assert not any(held_out in name or "val" in name for name in training["files"])
    assert [name for name in inference["files"] if name.endswith(".png")] == [f"Annotations/480p/{held_out}/00000.png"]
    assert training["arguments"][2:] == ["0", "--rate=1e-3"] and training["gpus"] == "own-a"
    assert json.loads((study.job("own", "command_train") / "progress.json").read_text())["done"] == 3
    assert keys(study) == before and not list(study.code.glob("*.json"))  # though both wrote where they ran

    for frame in Path(data, "JPEGImages/480p", held_out).iterdir():
        (folder := study.path / "copied" / held_out).mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(data, "Annotations/480p", held_out, "00000.png"), folder / f"{frame.stem}.png")
    change(study, "copied", masks=str(study.path / "copied"))
    study.build("copied")
    assert study.scores("own")["objects"] == study.scores("copied")["objects"]


def test_a_trial_is_not_trained_on_the_videos_that_it_is_scored_on(study):
    study.change({"tuning_share": 0.3})
    change(study, split="holdout")
    study.build("own")
    trained, scored = (list(seen(study, stage)["meta"]["videos"]) for stage in ("train", "infer"))
    assert sorted(trained + scored) == ["train-000", "train-001", "train-002"] and len(scored) == 1


def test_a_late_object_is_given_alone_and_frames_sort_in_time(study):
    rng, labels = np.random.default_rng(0), np.zeros((32, 32), np.uint8)
    for part in ("frames", "masks"):
        (study.path / "lab" / part / "clip").mkdir(parents=True)
    for number in range(8, 13):
        labels[:8], labels[20:] = 1, 2 * (number >= 10)
        Image.fromarray(rng.integers(255, size=(32, 32, 3), dtype=np.uint8)).save(
            study.path / f"lab/frames/clip/{number}.jpg"
        )
        write_mask(study.path / f"lab/masks/clip/{number}.png", labels)
    lab = {"root": str(study.path / "lab"), "layout": "folders", "val": {"frames": "frames", "masks": "masks"}}
    study.change({"datasets": {"lab": lab}})
    write_files(study.code, {"infer.py": (study.code / "infer.py").read_text().replace("given[0]", "given[-1]")})
    change(study, "lab", base="own", evaluate_on="lab")
    assert keys(study, "lab")[0] == keys(study)[0]  # one training for both data sets
    study.build("lab")
    objects = seen(study, "infer", "lab")["meta"]["videos"]["clip"]["objects"]
    assert {label: int(each["frames"][0]) for label, each in objects.items()} == {"1": 0, "2": 2}
    masks = study.job("lab", "command_infer") / "masks/clip"
    assert {path.stem for path in masks.iterdir()} == {"8", "9", "10", "11", "12"}
    assert np.unique(Image.open(masks / "10.png")).tolist() == [0, 2]


def test_overlapping_objects_are_each_a_video_of_their_own(study):
    rng, root = np.random.default_rng(0), study.path / "sav_val"
    for folder in ("JPEGImages_24fps/clip", "Annotations_6fps/clip/000", "Annotations_6fps/clip/001"):
        (root / folder).mkdir(parents=True)
    for index in range(4):
        frame = Image.fromarray(rng.integers(255, size=(32, 32, 3), dtype=np.uint8))
        frame.save(root / f"JPEGImages_24fps/clip/{index:05d}.jpg")
        for number, rows in enumerate((20, 10)):
            mask = Image.fromarray(np.tile(np.arange(32)[:, None] < rows, 32))
            mask.save(root / f"Annotations_6fps/clip/{number:03d}/{index:05d}.png")
    (root / "sav_val.txt").write_text("clip")
    study.change({"datasets": {"sav": {"root": str(root), "layout": "sav"}}})
    change(study, evaluate_on="sav")
    study.build("own")
    assert list(seen(study, "infer")["meta"]["videos"]) == ["clip-000", "clip-001"]
    assert study.scores("own")["J"] == pytest.approx(100)  # nothing moves


def test_a_training_that_holds_an_evaluated_video_is_stopped(study, data):
    shutil.copytree(data, copy := study.path / "copy")
    for part in ("JPEGImages", "Annotations"):
        shutil.copytree(copy / part / "480p/val-000", copy / part / "480p/train-000", dirs_exist_ok=True)
    (copy / "ImageSets/2017/val.txt").write_text("val-001")
    study.change({"datasets": {"mine": {"root": str(copy), "layout": "davis2017"}}})
    change(study, "other", base="own", evaluate_on="mine")
    change(study, train_on="mine")
    with pytest.raises(InputError, match="leaks into the score"):
        study.build("own")


def test_cells_share_a_training_unless_its_command_differs(study):
    change(study, "grid", base="own", grid={"options.top_k": [5, 9], "options.rate": ["1e-3", "1e-2"]}, seeds=[0, 1])
    stages = [job.stage for job in study.plan().graph.jobs.values()]
    assert (stages.count("command_train"), stages.count("command_infer")) == (4, 8)


def test_only_code_is_in_the_key(study, data, tmp_path):
    write_files(study.code, {".gitignore": "scratch/\n/data\nlocal*\n", "data/__init__.py": "", "configs/a.yaml": ""})
    write_files(tmp_path, {"shared/lib.py": "", "store/split.txt": ""})
    for name, target in {"shared": tmp_path / "shared", "store": tmp_path / "store", "loop": study.code}.items():
        (study.code / name).symlink_to(target)
    (study.code / "DAVIS").symlink_to(data)
    before = keys(study)
    clutter = [".git/HEAD", "README.md", "best.pth", "slurm-1.out", "wandb/run/train.py", "logs/a.json", "local.json"]
    clutter += ["scratch/a.py", "lib/__pycache__/a.pyc", "env/pyvenv.cfg", "env/a.py", "store/b.txt", "out/a/0.png"]
    write_files(study.code, dict.fromkeys(clutter, "x") | {"study.yaml": "matrix: {}", "lib/see.py": SEE + "# Why.\n"})
    assert keys(study) == before
    change(study, code=str(shutil.copytree(study.code, tmp_path / "moved", symlinks=True, ignore=lambda *_: ["loop"])))
    assert keys(study) == before
    for name in ("lib/see.py", "data/__init__.py", "configs/a.yaml", "shared/lib.py", "local_paths.py", "kernel.cu"):
        write_files(tmp_path / "moved", {name: "edited = 1"})
        assert {*before}.isdisjoint(before := keys(study)), name


def test_files_that_a_command_names_or_the_cell_includes_are_keyed(study, tmp_path):
    named = ["repository/logs/tool.py", "repository/weights/seed0.pth", "repository/assets/a.png", "far/init.pth"]
    write_files(tmp_path, dict.fromkeys([*named, "far/folder/a.bin"], "x = 0"))
    infer = f"{OWN_CELL['infer_command']} {study.code}/logs/tool.py --w=weights/seed{{seed}}.pth ../far/init.pth"
    change(study, infer_command=f"{infer} {tmp_path}/far/folder", include=["assets"], infer_only=["infer.py", "assets"])
    training, inference = keys(study)
    for name in (*named, "far/folder/a.bin", "repository/infer.py"):
        with (tmp_path / name).open("a") as file:
            file.write("\nlarge = 1 #" + " " * 2_000_000 * name.endswith(".pth"))
        assert keys(study)[0] == training and inference != (inference := keys(study)[1]), name
    plan = study.plan()
    assert str(tmp_path) not in str(describe_cell(plan, plan.runs["own"]))
    write_files(study.code, {"infer.py": (study.code / "infer.py").read_text() + "\nopen('weights/seed0.pth')"})
    study.build("own")
    tool, _, far, _ = seen(study, "infer")["arguments"][4:]
    assert tool == "./logs/tool.py" and Path(far).name == "init.pth" and not Path(far).is_relative_to(tmp_path / "far")


def test_a_planned_job_runs_the_code_that_it_was_planned_with(study, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(study.code))  # as `pip install -e` does
    write_files(study.code, {"tools/train.py": (study.code / "train.py").read_text()})
    change(study, train_command=OWN_CELL["train_command"].replace("train.py", "tools/train.py"))
    job = study.job("own", "command_train")
    study.build("own", until="command_train")
    write_files(study.code, {"lib/see.py": "raise SystemExit(1)"})
    execute(open_job(job / "job.json", threads=1), call_stage)
    assert (job / "record.json").exists() and study.job("own", "command_train") != job


def test_a_file_that_is_in_no_key_is_not_imported_from_the_repository(study, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(study.code / "third_party"))
    write_files(study.code, {".gitignore": "third_party/", "third_party/theirs.py": ""})
    write_files(study.code, {"train.py": "import theirs\n" + (study.code / "train.py").read_text()})
    with pytest.raises(ChildProcessError, match="No module named 'theirs'"):
        study.build("own")
    change(study, include=["third_party"])
    study.build("own")


def test_tables_tell_apart_two_files_of_one_name(study, tmp_path):
    write_files(tmp_path, {"a/best.pth": "1", "b/best.pth": "2", "c/best.pth": "1"})
    for name in "abc":
        file = f"{tmp_path}/{name}/best.pth"
        command = f"{OWN_CELL['infer_command']} --init={file}"
        change(study, name, base="own", options={"top_k": file}, infer_command=command)
    plan = study.plan()
    for setting in ("options.top_k", "infer_command"):
        a, b, c = (describe_cell(plan, plan.runs[name])["settings"][setting] for name in "abc")
        assert a == c != b and "best.pth@" in a and str(tmp_path) not in a


def test_gc_deletes_a_copy_of_the_code_with_the_last_job_that_ran_it(study):
    def copy_of_version(number):
        write_files(study.code, {"version.py": f"number = {number}"})
        (plan := study.plan()).freeze()
        return study.results / plan.graph.setup.code[plan.graph.jobs[keys(study)[0]].data["code"]]

    old, pinned, resumable = map(copy_of_version, range(3))
    write_files(study.job("own", "command_train"), {"trained/last.pth": ""})
    kept = copy_of_version(3)
    study.build("own")
    today = copy_of_version(4)
    keep_old_results(study.plan())
    change(study, "pinned", base="own", code=str(pinned), exclude=["version.py"])
    assert f"{old}  (an earlier version of your code)" in study.quick_vos("gc", "--delete", "--yes")
    assert {*study.results.glob("code/own-*")} - {today} == {pinned, resumable, kept}


def test_plan_keep_and_gc_know_of_commands(study):
    change(study, seeds=[0, 7])
    old = study.build("own")
    change(study, seeds=[0])
    assert set(old.graph.jobs) <= find_usage(study.plan(), strict=True).jobs
    write_files(study.code, {"notes.py": "edited = 1"})
    job = (plan := study.plan()).graph.jobs[keys(study)[0]]
    assert Differences(plan).why_pending(job) == "changed: its code"
    assert Estimator(plan, None).cost(job).seconds > 0
    change(study, "fork", base="own", code=str(write_files(write_repository(study.path / "fork"), {"new.py": ""})))
    keep_old_results(study.plan())
    assert not any(map(study.plan().is_done, keys(study, "fork")))
    change(study, seeds=[7, 0])
    assert {run.score for run in study.plan().runs["own"]} == {run.score for run in old.runs["own"]}
    records = [json.loads((study.results / run.infer / "record.json").read_text()) for run in old.runs["own"]]
    assert records[0]["masks_digest"] == records[1]["masks_digest"]  # so tables count these seeds as one


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"options": {"gamma": 2}}, "options.gamma would change nothing"),
        ({"options": {"rate": None}}, "names {rate}, which has no value"),
        ({"options": {"seed": 1}}, "is filled in for you"),
        ({"train_command": "a {data} {out} {rate}"}, "its seeds would be one training"),
        ({"train_command": "a {out} {seed} {rate}"}, "must name {data}"),
        ({"train_command": "a {data} {out} {seed} {--rate}"}, "must be true or false"),
        ({"infer_command": "a {data} {out} {top_k}"}, "must name {trained}"),
        ({"infer_command": OWN_CELL["infer_command"] + " > log"}, "without a shell"),
        ({"infer_command": OWN_CELL["infer_command"] + " --gt=DATA/Annotations"}, "could read the ground truth"),
        ({"infer_command": OWN_CELL["infer_command"] + f" {CHECKOUT}/tests/micro.py"}, "lies outside `code`"),
        ({"infer_command": OWN_CELL["infer_command"] + f" -c 'cd .; . {CHECKOUT}/tests/micro.py'"}, "lies outside"),
        ({"infer_command": OWN_CELL["infer_command"] + " ../saved"}, "does not exist"),
        ({"train_on": ["davis", "stills"]}, "It can name .* data.davis"),
        ({"include": ["typo"]}, "no file of"),
        ({"masks": "x"}, "give either"),
    ],
)
def test_a_cell_that_could_mislead_is_refused(study, data, settings, fault):
    change(study, **json.loads(json.dumps(settings).replace("DATA", data)))
    with pytest.raises(InputError, match=f"cell own: .*{fault}"):
        study.plan()


def test_a_training_without_a_seed_is_one_run_and_labels_are_checked(study):
    change(study, train_command="a {data} {out} {rate}", seeds=[3])
    assert [run.seed for run in study.plan().replan(more_seeds=[1]).runs["own"]] == [None]
    change(study, infer_command=OWN_CELL["infer_command"] + " {seed}")
    assert study.plan().graph.jobs[keys(study)[1]].settings["seed"] == 3
    table = {"columns": {"Cell": ["options.top_k"]}, "groups": [[{"labels": ["6"], "cell": "own"}]]}
    study.change({"matrix": {"tables": {"t": table}}})
    with pytest.raises(InputError, match=r"whose options\.top_k is 5"):
        study.plan()


@pytest.mark.parametrize(
    ("script", "cause"),
    [("open('best.pth')", "status 1:\n  FileNotFoundError.*\n.*`include`"), ("", "wrote nothing into {out}")],
)
def test_a_failure_has_its_cause(study, script, cause):
    write_files(study.code, {"train.py": script, "best.pth": ""})
    with pytest.raises((InputError, ChildProcessError), match=cause) as failure:
        study.build("own")
    plan = study.plan()
    status = run_status(plan, plan.runs["own"][0])
    assert (status.state, status.cause) == ("failed", str(failure.value))


ORPHANING = """import os, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
if os.fork() == 0:
    os.setsid()
    if os.fork():
        os._exit(0)
open(f"{sys.argv[2]}/{os.getpid()}", "w").close()
time.sleep(120)
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_its_job(study, ending):
    write_files(study.code, {"train.py": ORPHANING})
    study.build("own", until="command_train")
    job, deadline = study.job("own", "command_train"), time.monotonic() + 100
    with subprocess.Popen(
        study.command("vos_core", "run", job / "job.json", study=False), start_new_session=True
    ) as vos:
        while len(started := list(job.glob("trained/*"))) < 2:
            assert vos.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)
        processes = [psutil.Process(int(file.name)) for file in started]
        os.killpg(vos.pid, ending)
    assert psutil.wait_procs(processes, timeout=60)[1] == []
    assert not (job / "record.json").exists()  # though the command ended with status 0


def test_a_resumed_training_s_time_is_that_of_all_its_attempts(study):
    script = """
import pathlib, sys, time
if not (weights := pathlib.Path(sys.argv[1], "weights")).exists():
    time.sleep(1)
    weights.touch()
    sys.exit(1)
"""
    (study.code / "twice.py").write_text(script)
    change(study, train_command="{python} twice.py {out} {seed} {data} {rate}")
    with pytest.raises(ChildProcessError):
        study.build("own", until="command_infer")
    study.build("own", until="command_infer")
    assert json.loads((study.job("own", "command_train") / "record.json").read_text())["training_seconds"] >= 1
