"""A short run of each positive control, on a random backbone. docs/controls.md has the whole study."""

import pytest
import yaml

from tests.micro import CHECKOUT, Folder
from vos_core.planning.descriptions import describe_claims

CONTROLS = yaml.safe_load((CHECKOUT / "workflow/studies/controls.yaml").read_text())
COPYING = 25  # more than the G of the first mask in every frame, in any task
SHORT = {
    "name": "micro",
    "seeds": [0],
    "generated": {"train": 24, "val": 6},
    "train": {"steps": 50},
    "finetune": {"samples_per_object": 24, "rate": 2e-3},
}


def short_study(path, method, *tables):
    cells = {"tested": {"method": method}, "with-bptt": {"train": {"steps": 100}, "bptt": {"share": 1}}}
    return Folder(path, CONTROLS, SHORT, {"tables": list(tables), "matrix": {"cells": cells}})


def gain(study, cell, versus):
    study.build(cell, versus)
    return study.scores(cell)["G"] - max(study.scores(versus)["G"], COPYING)


@pytest.mark.parametrize(
    ("table", "thing", "method"),
    [
        ("previous_image", "image", "masktrack"),
        ("own_errors", "bptt", "masktrack"),
        ("fine_tuning", "tuning", "feelvos"),
    ],
)
def test_a_method_gains_from_what_the_task_needs(tmp_path, table, thing, method):
    assert gain(short_study(tmp_path, method, table), f"with-{thing}", f"without-{thing}") > 10


def test_stm_gains_from_its_reference_and_loses_that_if_it_shows_a_look_alike(tmp_path):
    study = short_study(tmp_path, "stm", "reference")
    assert gain(study, "with-reference", "without-reference") > 10
    assert gain(study, "with-reference", "with-reference-on-occlusion-sham") > 10


def test_naming_a_method_once_puts_it_in_every_cell_of_every_claim(tmp_path):
    plan = short_study(tmp_path, "stm", "reference", "own_errors", "fine_tuning").plan()
    checked = [claim for claim in describe_claims(plan) if not claim["left_out"]]
    jobs = {job for claim in checked for cell in claim["cells"] for job in plan.jobs_of(cell)}
    assert len(checked) == 6
    assert {job.split("/")[1].split("-")[0] for job in jobs if job.startswith("infer/")} == {"stm"}


def test_gc_can_plan_the_papers_tables_that_the_study_leaves_out(tmp_path):
    study = short_study(tmp_path, "masktrack", "reference")
    study.plan().freeze()
    assert "0 folders" in study.quick_vos("gc")
