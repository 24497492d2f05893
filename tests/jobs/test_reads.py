"""What a plug-in reads is recorded, and its results stand only while that is unchanged."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import timm
from PIL import Image

from tests.forks import in_fork
from tests.micro import Folder, table_of
from tests.plugins import built, pending, study_of_own_method, write_tracker
from vos_core.errors import InputError
from vos_core.jobs.reads import reads_of, require_one_version


@pytest.fixture(autouse=True)
def in_the_study_folder(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")


def tracking(shift, imports="", **options):
    cell = {"tracker": "shifting:Shift", "options": options}
    study = Folder(Path.cwd(), table_of("shift"), {"matrix": {"cells": {"shift": cell}}, "test_dev": False})
    write_tracker(study.path, shift, imports)
    return study


def j_of(study):
    built(study, "shift")
    return study.scores("shift")["J"]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def write_image(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (1, 1), value).save(path)


def write_tensor(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    safetensors.numpy.save_file({"shift": np.array(value)}, path)


def publish_on_hub(value, commit=None):
    """As the hub's client leaves a new revision in its cache."""
    commit = commit or f"commit{value}"
    write_tensor(f"../hub/models--lab--net/snapshots/{commit}/model.safetensors", value)
    write("../hub/models--lab--net/refs/main", commit)


def add_newest(value):
    shutil.rmtree("runs/9", ignore_errors=True)
    write(f"runs/{value}/note.txt", "")


def write_module(path):
    return lambda value: write(path, f"SHIFT = {value}\n")


FROM_HUB = "hf_hub_download('lab/net', 'model.safetensors', cache_dir='../hub', local_files_only=True)"
BY_SPEC = (
    "spec = util.spec_from_file_location('x', 'far/x.py'); spec.loader.exec_module(x := util.module_from_spec(spec))"
)
# How the tracker finds its shift, what it imports for that, its options, and how a user changes the shift.
WAYS = {
    "a file in options, read in C": (
        "cv2.imread(options['files'][0], 0)[0, 0]",
        "import cv2",
        {"files": ["shift.png"]},
        lambda value: write_image("shift.png", value),
    ),
    "a folder in options, read in C": (
        "cv2.imread(options['folder'] + '/deep/shift.png', 0)[0, 0]",
        "import cv2",
        {"folder": "model"},
        lambda value: write_image("model/deep/shift.png", value),
    ),
    "a path in its code": ("open('../shift.txt').read()", "", {}, lambda value: write("../shift.txt", str(value))),
    "safetensors": (
        "load_file('net.safetensors')['shift']",
        "from safetensors.numpy import load_file",
        {},
        lambda value: write_tensor("net.safetensors", value),
    ),
    "a thread": (
        "ThreadPoolExecutor().submit(Path('shift.txt').read_text).result()",
        "from concurrent.futures import ThreadPoolExecutor; from pathlib import Path",
        {},
        lambda value: write("shift.txt", str(value)),
    ),
    "a worker process": (
        "ProcessPoolExecutor(1).submit(Path('shift.txt').read_text).result()",
        "from concurrent.futures import ProcessPoolExecutor; from pathlib import Path",
        {},
        lambda value: write("shift.txt", str(value)),
    ),
    "a lazy import through sys.path": (
        "SHIFT",
        "import sys; sys.path.insert(0, '../repository')\nlazy from theirs import SHIFT",
        {},
        write_module("../repository/theirs.py"),
    ),
    "the newest of a folder": ("max(os.listdir('runs'))", "import os", {}, add_newest),
    "sys.path": (
        "theirs.SHIFT",
        "import sys; sys.path.insert(0, '../repository'); import theirs",
        {},
        write_module("../repository/theirs.py"),
    ),
    "importlib by name": (
        "import_module(options['module']).SHIFT",
        "from importlib import import_module",
        {"module": "variant"},
        write_module("variant.py"),
    ),
    "importlib by path": ("x.SHIFT", f"from importlib import util; {BY_SPEC}", {}, write_module("far/x.py")),
    "the hub": (
        f"load_file({FROM_HUB})['shift']",
        "from huggingface_hub import hf_hub_download; from safetensors.numpy import load_file",
        {},
        publish_on_hub,
    ),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """J by shift, from trackers that read nothing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("expected"))
        found = {shift: j_of(tracking(shift)) for shift in (1, 9)}
    assert found[1] != found[9]
    return found


@pytest.mark.parametrize("way", WAYS)
def test_a_score_follows_what_its_plug_in_read_there_and_back(way, expected):
    shift, imports, options, change = WAYS[way]
    study = tracking(shift, imports, **options)
    change(1)
    assert j_of(study) == expected[1]
    assert pending(study, "shift") == []
    change(9)
    assert j_of(study) == expected[9]
    change(1)
    assert pending(study, "shift") == []
    assert study.scores("shift")["J"] == expected[1]


def test_a_copy_of_the_study_checks_its_own_files(tmp_path, monkeypatch, expected):
    study = tracking("Path('shift.txt').resolve().read_text()", "from pathlib import Path")
    write("shift.txt", "1")
    j_of(study)
    monkeypatch.chdir((copy := study.copied_to(tmp_path / "copy")).path)
    shutil.rmtree(study.path)
    assert pending(copy, "shift") == []
    write("shift.txt", "9")
    assert j_of(copy) == expected[9]


def test_comments_new_neighbours_and_an_emptied_cache_rerun_nothing():
    shift, imports, _, _ = WAYS["the hub"]
    study = tracking(
        f"{shift} + theirs.SHIFT", f"{imports}; {WAYS['sys.path'][1]}; import csv, scipy.ndimage", here="."
    )
    publish_on_hub(1)
    write("../repository/theirs.py", "SHIFT = 0")
    j_of(study)
    read = {
        Path(read.path).name for read in reads_of(study.job("shift", "track")) if read.kind not in ("parent", "videos")
    }
    assert read == {"theirs.py", "model.safetensors"}
    publish_on_hub(1, commit="only-the-readme-is-new")
    assert pending(study, "shift") == []
    write("../repository/theirs.py", "SHIFT = 0  # a comment")
    write("../repository/other.py", "")
    write("notes.txt", "")
    shutil.rmtree("../hub")
    assert pending(study, "shift") == []


def test_what_a_plug_in_writes_for_itself_is_no_input():
    scribbles = """
import cv2, os, tempfile
def scribble(options):
    noise = np.frombuffer(os.urandom(16), np.uint8).reshape(4, 4)
    for folder in (options["pictures"], "frames", tempfile.mkdtemp(dir="..")):
        os.makedirs(folder, exist_ok=True)
        cv2.imwrite(f"{folder}/{noise.sum()}.png", noise)
        [open(f"{folder}/{name}", "rb").read() for name in os.listdir(folder)]
    calls = int(open("calls.txt").read())
    open("calls.txt", "w").write(str(calls + 1))
    return 1
"""
    study = tracking("scribble(options)", scribbles, pictures="pictures")
    write("calls.txt", "0")
    Path("pictures").mkdir()
    j_of(study)
    assert Path("calls.txt").read_text() == "2"
    shutil.rmtree("frames")
    assert pending(study, "shift") == []


@pytest.mark.parametrize(
    "round_trip",
    [
        "torch.save(noise, 'memory.pt'); torch.load('memory.pt')",
        "torch.save(noise, f=(file := open('memory.pt', 'wb'))); file.close(); torch.load('memory.pt')",
        "st.save_file({'a': noise}, 'memory.safetensors'); st.load_file('memory.safetensors')",
    ],
)
def test_tensors_that_a_plug_in_saves_and_loads_are_no_input(round_trip):
    code = f"import torch, safetensors.torch as st\nnoise = torch.rand(3); {round_trip}"
    study = tracking(1, code)
    j_of(study)
    write(next(Path().glob("memory.*")), "as another cell's job leaves it")
    assert pending(study, "shift") == []


def test_weights_that_a_plug_in_fetches_count_until_they_are_removed():
    study = tracking("open('net.pt').read()", "import shutil; shutil.copy('a', 'net.pt')", to="net.pt")
    write("a", "1")
    j_of(study)
    write("net.pt", "9")
    assert pending(study, "shift") == ["track", "score"]
    Path("net.pt").unlink()
    assert pending(study, "shift") == []


@pytest.mark.parametrize(
    ("name", "text", "shift"),
    [
        ("net.pth.tar", "{}", "ThreadPoolExecutor().submit(Path(FILE).read_text).result()"),
        ("settings.yaml", "{}", "Path(FILE).read_text()"),
        ("hubconf.py", "SHIFT = {}", "runpy.run_path(FILE)['SHIFT']"),
    ],
)
def test_what_it_takes_from_a_cache_counts_until_that_is_emptied(tmp_path, monkeypatch, name, text, shift):
    file = tmp_path / ".cache/lab" / name
    monkeypatch.setenv("HOME", str(tmp_path))
    imports = f"import os, runpy; {WAYS['a thread'][1]}; os.environ['HOME'] = '{tmp_path}'; FILE = '{file}'"
    study = tracking(shift, imports)
    write(file, text.format(1))
    j_of(study)
    write(file, text.format(9))
    assert pending(study, "shift") == ["track", "score"]
    file.unlink()
    assert pending(study, "shift") == []


def test_a_commit_or_a_reinstall_reruns_nothing():
    imports = "from importlib import metadata; metadata.version('lab'); open('.git/HEAD').read()"
    study = tracking(1, imports)
    for version in (1, 2):
        write("lab.egg-info/PKG-INFO", f"Name: lab\nVersion: {version}\n")
        write(".git/HEAD", f"commit {version}")
        if version == 1:
            j_of(study)
    assert pending(study, "shift") == []


def test_an_emptied_list_of_reads_vouches_for_nothing():
    study = tracking(1)
    j_of(study)
    write(study.job("shift", "track") / "reads.jsonl", "")
    with pytest.raises(InputError, match=r"reads\.jsonl is empty"):
        study.plan()


def build_with_library(study, folder):
    sys.path.append(folder)
    study.build("shift")


def test_a_library_that_a_clusters_module_provides_is_not_recorded(tmp_path):
    study, folder = tracking(1, "import released"), tmp_path / "software/lib/site-packages"
    write(folder / "released.py", "")
    assert in_fork(study.path, build_with_library, study, str(folder))[0] == 0
    assert [read.kind for read in reads_of(study.job("shift", "track"))] == ["parent", "videos"]


def test_one_trainings_logs_do_not_outdate_anothers_inference():
    options = {"options": {"log": "log.txt", "pictures": "pictures"}}
    study = study_of_own_method(Path.cwd(), {"matrix": {"cells": {"mine": options}}})
    logging = """
import os

class Siamese(Siamese):
    def __init__(self, network, cues, *, log, pictures):
        super().__init__(network, cues)
        self.log, self.pictures = log, pictures

    def encode(self, images):
        if self.training:
            os.makedirs(self.pictures, exist_ok=True)
            for file in (self.log, f"{self.pictures}/log.txt"):
                print("a step", file=open(file, "a"))
        return super().encode(images)
"""
    write("mine.py", Path("mine.py").read_text() + logging)
    built(study, "mine")
    plan = built(study, "mine-bptt")
    assert pending(study, "mine") == pending(study, "mine-bptt") == []
    require_one_version(plan.results, plan.graph.jobs)


def reading_method(path):
    """Its gain is in a file."""
    study = study_of_own_method(path, {"compute": {"checkpoint_seconds": 0}})
    source = (path / "mine.py").read_text().replace("evidence = 2 *", "evidence = GAIN *")
    (path / "mine.py").write_text(source + "\nGAIN = float(open('gain.txt').read())\n")
    write("gain.txt", "2")
    return study


def test_a_half_done_training_is_not_resumed_with_another_file(tmp_path):
    study = reading_method(Path.cwd())
    assert study.build_apart("mine", killed_after="weights.checkpoint")[0] < 0
    half_done = study.job("mine", "train")
    write("gain.txt", "3")
    assert study.job("mine", "train") != half_done
    # A retry within one launch runs the job that it was given.
    status, output = in_fork(study.path, run_job, half_done)
    assert status == 0 and "Resuming" not in output
    assert study.job("mine", "train") == half_done


def run_job(folder):
    from vos_core.cli.run import run

    run(folder / "job.json")


def test_jobs_from_before_and_after_a_change_never_meet_in_a_table():
    study = reading_method(Path.cwd())
    plan = built(study, "mine", until="infer")
    write("gain.txt", "3")
    for job in plan.jobs_of("mine")[-2:]:
        assert in_fork(study.path, run_job, plan.results / job)[0] == 0
    with pytest.raises(InputError, match=r"gain\.txt changed while the study ran"):
        require_one_version(plan.results, plan.jobs_of("mine"))
    assert pending(study, "mine") == ["train", "infer", "score"]


def test_results_of_a_training_that_was_made_again_and_came_out_otherwise_are_redone():
    study = Folder(Path.cwd(), table_of("msk-m"))
    study.build("msk-m")
    shutil.rmtree(training := study.job("msk-m", "train"))
    assert pending(study, "msk-m") == ["train"]
    study.build("msk-m")
    assert pending(study, "msk-m") == []  # a CPU gives the same bytes again
    record = json.loads((training / "record.json").read_text())
    (training / "record.json").write_text(json.dumps(record | {"outputs": {"weights.safetensors": "as from a GPU"}}))
    assert pending(study, "msk-m") == ["infer", "score"]


def fetch_backbone(study, hub):
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_CACHE, huggingface_hub.constants.HF_HUB_OFFLINE = hub, True
    study.build("msk-m", until="pack")


RESNET = "test_resnet.r160_in1k"
TWO = {"name": "vos_core.models.two_backbones:TwoBackbones", "fine": RESNET, "coarse": "test_vit.r160_in1k"}


@pytest.mark.parametrize(("backbone", "prefix"), [(RESNET, ""), (TWO, "conv_net.")], ids=["one", "two"])
def test_a_backbone_follows_the_hubs_revision(tmp_path, backbone, prefix):
    write((vit := tmp_path / "hub/models--timm--test_vit.r160_in1k") / "refs/main", "c" * 40)
    (snapshot := vit / "snapshots" / ("c" * 40)).mkdir(parents=True)
    safetensors.torch.save_file(timm.create_model("test_vit").state_dict(), snapshot / "model.safetensors")
    settings = {"backbone_weights": "imagenet", "network": {"backbone": backbone, "stages": 3}}
    study, model = Folder(Path.cwd(), settings, table_of("msk-m")), tmp_path / "hub/models--timm--test_resnet.r160_in1k"
    trainings = set()
    for commit in ("a" * 40, "b" * 40):
        write(model / "refs/main", commit)
        os.makedirs(model / "snapshots" / commit)  # noqa: PTH103
        tensors = timm.create_model("test_resnet").state_dict()
        safetensors.torch.save_file(tensors, model / "snapshots" / commit / "model.safetensors")
        status, output = in_fork(study.path, fetch_backbone, study, str(tmp_path / "hub"))
        assert status == 0, output
        fetched = safetensors.torch.load_file(study.job("msk-m", "backbone") / "weights.safetensors")
        assert fetched[f"{prefix}conv1.0.weight"].equal(tensors["conv1.0.weight"])
        trainings.add(study.job("msk-m", "train"))
    assert len(trainings) == 2
