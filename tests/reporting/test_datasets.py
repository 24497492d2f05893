"""Several data sets side by side, and cost columns."""

import json
import shutil

import pytest

from tests.micro import write_data
from tests.reporting.fabricate import lines_of, own_table
from tests.reporting.paper import Paper, needs_latex
from vos_core import load_results
from vos_core.errors import InputError
from vos_core.files import write_json
from vos_core.planning.export import remember_study
from vos_core.planning.publications import Publication

DATASETS = ["davis", "mine", "davis/test-dev"]
UNSCORED = {"scored": False, "counts": {"videos": 2, "frames": 12}, "submission": "submission.zip"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    write_data(root, seed=5)
    return root / "DAVIS"


@pytest.fixture
def side_by_side(fabricate, data):
    def make(*cells, study=None, matrix=None, **table):
        settings = own_table(*cells, **matrix or {})
        settings["matrix"]["tables"]["own"] |= {"datasets": DATASETS} | table
        mine = {"root": str(data), "layout": "davis2017", "protocol": "vost"}
        return fabricate(datasets={"mine": mine}, **settings | (study or {}))

    return make


def score_as_vost(study, cell, seed, level):
    objects = {f"v{v}_1": {"J": level + v, "J_last": level - 9 + v, "video": f"v{v}"} for v in range(3)}
    scores = {"scored": True, "J": level + 1, "J_last": level - 8, "measures": ["J", "J_last"], "objects": objects}
    counts = {"videos": 3, "frames": 9, "objects": 3}
    study.finish(cell, seed, scores | {"protocol": "an unconfirmed protocol", "counts": counts})


def test_a_row_is_trained_once_and_evaluated_on_each_data_set(side_by_side):
    grid = {"wide": {"base": "stm-ref", "grid": {"network.width": [8, 16]}}}
    study = side_by_side("stm-ref", matrix={"cells": grid}, groups=[[{"cell": "wide"}]])
    stages = [job.stage for job in study.plan.graph.jobs.values()]
    assert [stages.count(stage) for stage in ("train", "infer", "score")] == [2, 6, 6]
    assert {"wide-8", "wide-8-on-mine", "wide-8-on-davis-test-dev"} < study.plan.runs.keys()
    without = side_by_side("stm-ref", study={"test_dev": False}, datasets=DATASETS[1:])
    assert list(without.plan.runs) == ["stm-ref-on-mine"]


@needs_latex
def test_each_data_set_has_its_own_measures_differences_and_status(side_by_side, tmp_path):
    study = side_by_side(
        "stm-ref", "stm-mi", study={"seeds": [0, 1]}, measures={"davis": ["G"], "mine": ["J_last", "J"]}
    )
    assert "| mine val: J last | mine val: J |" in study.publish("table/own")["table_own.md"]
    for seed in (0, 1):
        for cell, gain in (("stm-ref", 0), ("stm-mi", 10)):
            study.score(cell, seed, [[50 + gain + seed / 4]] * 3)
            score_as_vost(study, f"{cell}-on-mine", seed, 30 - gain / 100 + seed)
            study.finish(f"{cell}-on-davis-test-dev", seed, UNSCORED)
    files = study.publish("table/own")
    row = next(line for line in files["table_own.md"].splitlines() if line.startswith("| stm-mi")).split(" | ")
    assert row[1] == "**60.1 ± 0.2**" and row[2].startswith("+10.0 [") and row[2].endswith("*")
    assert row[3:5] == ["22.4 ± 0.7", "31.4"] and row[5].startswith("\N{MINUS SIGN}0.1 [") and row[5].endswith("]")
    assert row[6] == "not scored"
    lines = lines_of(files["table_own.csv"])
    assert [(line["dataset"], line["G"], line["J_last"]) for line in lines[::2]] == [
        ("generated videos", "50.125", ""),
        ("mine", "", "22.5"),
        ("generated videos", "", ""),
    ]
    runs = lines_of(study.publish("summary/all")["cells.csv"])
    run = next(run for run in runs if run["cell"] == "stm-ref-on-mine")
    assert (run["G"], run["J"], run["J_last"]) == ("", "31.0", "22.0")
    paper = Paper(
        tmp_path, files["table_own.tex"] + r"\vosnum{demo/own/stm-mi/mine/J_last} end", files["table_own.macros.tex"]
    )
    paper.check()
    assert "22.4 end" in paper.text and "unconfirmed" in paper.text and "Generated test-dev" in paper.text


def test_holms_correction_runs_over_all_data_sets_of_a_table(side_by_side):
    study = side_by_side("stm-ref", "stm-mi", study={"seeds": [0, 1]}, datasets=DATASETS[:2], measures=["J"])
    for seed in (0, 1):
        for cell, gains in (("stm-ref", [0, 0, 0]), ("stm-mi", [4, 6, 8])):
            study.score(cell, seed, [[50 + gain + seed / 100] for gain in gains])
            score_as_vost(study, f"{cell}-on-mine", seed, 30 + seed)
    files = study.publish("table/own")
    line = lines_of(files["table_own.csv"])[1]
    assert 0.025 < float(line["p_value"]) < 0.05 and line["resolved"] == "False"
    assert "correction for 2 comparisons" in files["table_own.md"]


def test_outside_masks_and_quoted_figures_stand_only_under_their_own_data_set(side_by_side, data, tmp_path):
    shutil.copytree(data / "Annotations/480p", tmp_path / "masks")
    cells = {"here": {"masks": {"mine": str(tmp_path / "masks")}}, "there": {"masks": str(tmp_path / "masks")}}
    rows = [{"labels": [cell], "cell": cell} for cell in cells] + [{"labels": ["Q"], "quoted": {"mine": {"J": 7.5}}}]
    style = {"measures": ["J"], "difference": "none", "datasets": DATASETS[:2]}
    text = side_by_side("here", matrix={"cells": cells}, groups=[rows], **style).publish("table/own")["table_own.md"]
    assert "| here | - | pending |\n| there | pending | - |\n| Q | - | 7.5‡ |" in text


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"measures": {"mine": ["G"]}}, "mine has no measure 'G'. It has J, J_last"),
        ({"measures": ["F"]}, "mine has no measure 'F'"),
        ({"datasets": ["mine", "mose"]}, "no data set is named 'mose'"),
        ({"datasets": ["mine/train"]}, "NAME/test-dev"),
        ({"groups": [[{"labels": ["Q"], "quoted": [1, 2, 3]}]]}, "must say which data sets it quotes"),
    ],
)
def test_a_wrong_name_is_refused_before_anything_runs(side_by_side, table, message):
    with pytest.raises(InputError, match=message):
        side_by_side("stm-ref", **table)


def test_a_cells_own_seeds_count_on_each_data_set_towards_the_limit_on_runs(side_by_side):
    cells = {"many": {"base": "stm-ref", "seeds": list(range(700))}}
    with pytest.raises(InputError, match=r"The matrix has 21\d\d runs"):
        side_by_side("many", matrix={"cells": cells})


def with_costs(fabricate, records, costs, **study):
    settings = own_table(*records)
    settings["matrix"]["tables"]["own"] |= {"costs": costs, "measures": ["G"], "difference": "none"}
    study = fabricate(**settings, **study)
    for cell, record in records.items():
        study.publications["table/own"]["cells"][cell]["cost"] = record and f"cost/{cell}"
        if record:
            write_json(study.results / f"cost/{cell}/record.json", record)
    return study


def test_costs_name_their_device_and_never_mix_two_unsaid(fabricate):
    first = {"parameters": 38_900_000, "gflop_per_frame": 0.512, "peak_memory_gb": 1.26, "frames_per_second": 41.2}
    first |= {"device": "H100", "threads": 4, "objects": 2.0, "frame_size": "854x480"}
    second = first | {"device": "Some CPU", "frames_per_second": 3.14, "machine_was_busy": True}
    del second["peak_memory_gb"]
    study = with_costs(
        fabricate, {"stm-ref": first, "stm-mi": second, "msk-m": None}, ["parameters", "gflop", "memory", "fps"]
    )
    files = study.publish("table/own")
    text = files["table_own.md"].replace("\N{MULTIPLICATION SIGN}", "x")
    assert "| Params (M) | GFLOP | Memory (GB) | FPS |" in text and "| 38.9 | 0.51 | 1.3 | 41.2 (a) |" in text
    assert "| 38.9 | 0.51 | - | 3.1 (b) |\n| msk-m | pending | - | - | - | - |" in text
    assert "Memory for 2 objects in 854x480 video on H100. (a) Measured for 2 objects in 854x480 video on H100." in text
    assert "on Some CPU with 4 threads while other work ran" in files["table_own.tex"]
    assert lines_of(files["table_own.csv"])[0]["parameters"] == "38900000"
    assert "cost/stm-mi" in Publication.named("table", "own", study.publications["table/own"]).jobs


def test_training_time_sums_stages_and_attempts_and_averages_seeds(fabricate):
    study = with_costs(fabricate, {"stm-bptt": None}, ["training_time"], seeds=[0, 1])
    for run, hours in zip(study.plan.runs["stm-bptt"], (1, 2), strict=True):
        train, bptt = (job for job in study.plan.graph.lineage(run.score) if job.startswith(("train/", "bptt/")))
        study.record(bptt, seconds=1800)
        points = [json.dumps({"step": step, "loss": 1, "seconds": 1800 * hours}) for step in (1, 2)]
        (study.results / train / "weights.curve.jsonl").write_text("\n".join(points))  # its record has only 9 s
    text = study.publish("table/own")["table_own.md"]
    assert "| Training (h) |" in text and "| pending | 2.0 |" in text and "Training on CPU." in text
    remember_study(study.plan)
    assert list(load_results(study.results).training_seconds) == [1.5 * 3600, 2.5 * 3600]
