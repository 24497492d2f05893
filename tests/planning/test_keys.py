import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.micro import Folder, edit_mask, write_data
from vos_core.data.masks import read_labels, write_mask
from vos_core.errors import InputError
from vos_core.jobs.execution import open_job


def stage_counts(plan):
    return Counter(job.stage for job in plan.graph.jobs.values())


def test_tables_1_to_7_have_the_papers_54_rows_and_cost_9_trainings(tmp_path):
    plan = Folder(tmp_path).plan("tables=[1,2,3,4,5,6,7]")
    rows = [row for table in plan.tables.values() for row in table.rows]
    assert (sum(bool(row.cell and row.paper) for row in rows), sum(bool(row.quoted) for row in rows)) == (54, 27)
    counts = stage_counts(plan)
    assert (counts["train"], counts["bptt"], counts["pretrain"], counts["extra"]) == (7, 2, 0, 0)
    assert (counts["finetune"], counts["finetune_video"], counts["infer"]) == (9, 2, 36)


def test_table_3_is_one_training_and_one_fine_tune(tmp_path):
    counts = stage_counts(Folder(tmp_path).plan("tables=3"))
    assert (counts["train"], counts["finetune"], counts["infer"]) == (1, 1, 14)


def test_adding_a_seed_adds_only_that_seeds_jobs(tmp_path):
    one, two = (Folder(tmp_path).plan(f"seeds={seeds}") for seeds in ([0], [0, 1]))
    added = two.graph.jobs.keys() - one.graph.jobs.keys()
    assert one.graph.jobs.keys() < two.graph.jobs.keys()
    assert len(added) == sum(
        count for stage, count in stage_counts(one).items() if stage not in ("generate", "check", "backbone", "pack")
    )


def test_computing_settings_are_in_no_key_but_precision_is(tmp_path):
    study = Folder(tmp_path)
    jobs = study.plan().graph.jobs.keys()
    assert study.plan("compute={threads: 7, devices: 2, chunk: 1, store_gb: 0}", "name=other").graph.jobs.keys() == jobs
    assert {name.split("/")[0] for name in study.plan("precision=bf16").graph.jobs.keys() & jobs} == {
        "generate",
        "check",
        "backbone",
        "pack",
    }


def other_values(study):
    """For each setting that is no number or flag, or cannot be doubled: settings in which it alone differs."""
    weights = study.path / "backbone.safetensors"
    weights.write_text("Planning only hashes it.")
    return {
        "method": {"method": "masktrack"},
        "cues": {"cues": "M+I"},
        "stages": {"stages": ["train", "extra"]},
        "split": {"split": "test-dev"},
        "evaluate_on": {"evaluate_on": "youtube_vos"},
        "backbone_weights": {"backbone_weights": str(weights)},
        "network.backbone": {"network": {"backbone": "resnet18"}},
        "network.stages": {"network": {"stages": 2}},
        "network.aspp_rates": {"network": {"aspp_rates": [2, 3]}},
        "stm.memory_encoder": {"stm": {"memory_encoder": "full"}},
        "stm.context_rates": {"stm": {"context_rates": [2]}},
        "masktrack.cue_scale": {"masktrack": {"cue_scale": 0.5}},
        "masktrack.previous_image": {"masktrack": {"previous_image": "difference"}},
        "stm.reads": {"stm": {"reads": "separate"}},
        "train.data": {"train": {"data": {"davis": {"max_gap": 2}}}},
        "train.epochs": {"train": {"epochs": 4, "steps": None}},
        "train.augmentation": {"train": {"augmentation": "color_jitter"}},
        "train.loss": {"train": {"loss": "dice"}},
        "train.optimizer": {"train": {"optimizer": "sgd"}},
        "train.optimizer.betas": {"train": {"optimizer": {"betas": [0.5, 0.5]}}},
        "train.schedule": {"train": {"schedule": "cosine"}},
        "train.gap_curriculum": {"train": {"gap_curriculum": [1, 2]}},
        "train.ema": {"train": {"ema": 0.5}},
        "bptt.reference": {"bptt": {"reference": "distant"}},
        "finetune.schedule": {"finetune": {"schedule": "cosine"}},
        "stm.affinity": {"stm": {"affinity": "l2"}},
        "stm.shared_keys": {"stm": {"shared_keys": False}},
        "finetune.per": {"finetune": {"per": "video"}},
        "infer.feedback": {"infer": {"feedback": "hard"}},
        "infer.background": {"infer": {"background": "prod"}},
        "infer.normalisation": {"infer": {"normalisation": "sum"}},
    }


def test_every_setting_that_a_cell_reads_changes_its_key(tmp_path):
    second = {"root": write_data(tmp_path / "data", seed=1)["davis"], "layout": "davis2017"}
    study = Folder(tmp_path, {"youtube_vos": second, "tables": [], "test_dev": True})
    others, tried = other_values(study), set()
    for cell in ("stm-all", "feel-ft", "msk-video"):
        plain = f"matrix={{cells: {{plain: {{base: {cell}}}}}}}"
        run = study.plan(plain).cell("plain")[0]
        for path, value in run.settings.items():
            if path in others and path not in tried:
                change = others[path]
            elif path not in others and path != "init":  # test_own_methods.py has that one
                assert isinstance(value, int | float), f"add {path} to other_values"
                change = not value if isinstance(value, bool) else value * 2 or 1
                for key in reversed(path.split(".")):
                    change = {key: change}
            else:
                continue
            tried.add(path)
            changed = json.dumps({"cells": {"changed": {"base": cell, **change}}})
            assert study.plan(f"matrix={changed}").cell("changed")[0].score != run.score, path
    assert tried >= others.keys()


def test_a_grid_becomes_rows(tmp_path):
    grid = {"base": "stm-ref", "grid": {"train.rate": ["1e-4", "1e-3"], "infer.memory_every": [0, 5]}}
    columns = {"Rate": ["train.rate"], "Memory": ["infer.memory_every"]}
    table = {"title": "T", "columns": columns, "groups": [[{"cell": "sweep"}]]}
    plan = Folder(tmp_path, {"tables": ["t"], "matrix": {"cells": {"sweep": grid}, "tables": {"t": table}}}).plan()
    assert [row.labels for row in plan.tables["t"].rows] == [["1e-4", "0"], ["1e-4", "5"], ["1e-3", "0"], ["1e-3", "5"]]
    for row in plan.tables["t"].rows:
        settings = plan.cell(row.cell)[0].settings
        assert [settings["train.rate"], settings["infer.memory_every"]] == [float(label) for label in row.labels]
    assert (stage_counts(plan)["train"], stage_counts(plan)["infer"]) == (2, 4)


def test_planning_scoring_and_tables_never_import_torch(tmp_path):
    study = Folder(tmp_path)
    script = "import sys, vos_core.cli.main as m; sys.modules['torch'] = None; m.main()"
    for command in (["plan", "--no-probe"], ["partial"]):
        subprocess.run(
            [sys.executable, "-c", script, *command, "--configfile", "micro.yaml"], cwd=study.path, check=True
        )


def test_data_edited_after_planning_is_never_stored_under_the_old_key(tmp_path):
    study = Folder(tmp_path, write_data(tmp_path / "data"))
    study.build("msk-m", until="pack")
    job = study.job("msk-m", "pack")
    edit_mask(tmp_path / "data/DAVIS/Annotations/480p/train-000/00002.png")
    assert "changed after" in study.vos("run", job / "job.json", study=False, ok=False)
    assert not (job / "record.json").exists()


def test_an_edited_job_file_is_refused_until_planning_restores_it(tmp_path):
    study = Folder(tmp_path)
    study.plan().freeze()
    file = study.job("msk-m", "train") / "job.json"
    file.write_text((planned := file.read_text()).replace('"steps": 4', '"steps": 5'))
    with pytest.raises(InputError, match="was edited"):
        open_job(file, threads=1)
    study.plan().freeze()
    assert file.read_text() == planned


def test_how_void_is_scored_is_in_the_score_jobs_key_alone(tmp_path):
    root = write_data(tmp_path / "data")["davis"]
    for file in Path(root).glob("Annotations/480p/val-*/0000[1-4].png"):
        labels = read_labels(file)
        write_mask(file, np.where(labels == 0, 255, labels).astype(np.uint8))
    study, plans, scores = Folder(tmp_path), [], []
    for void in ("background", "ignore"):
        study.change({"davis": {"root": root, "layout": "davis2017", "void": void}})
        plans.append(study.build("msk-m").jobs_of("msk-m"))
        scores.append(study.scores("msk-m")["J"])
    assert plans[0][:-1] == plans[1][:-1]
    assert scores[0] < scores[1]


def test_a_value_per_method_reaches_that_methods_jobs_and_a_misspelt_method_is_refused(tmp_path):
    study = Folder(
        tmp_path, {"train": {"backbone_rate": {"masktrack": 0.5, "others": 0}, "mask_noise": {"stm": 2, "others": 0}}}
    )
    plan = study.plan()
    jobs = {
        cell: plan.graph.jobs[study.job(cell, "train").relative_to(study.results).as_posix()]
        for cell in ("msk-m", "stm-mi")
    }
    found = [(job.settings["train"]["backbone_rate"], job.settings.get("mask_noise")) for job in jobs.values()]
    assert found == [(0.5, 0), (0, 2)]
    with pytest.raises(InputError, match="names 'fellvos', which is no method"):
        study.plan("train={mask_noise: {fellvos: 1}}")
