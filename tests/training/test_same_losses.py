"""Under a fixed seed, every stage gives the losses of version 0.2.0.

losses_of_0.2.0.json holds what `losses_of` returned in that version, for each of these cells.
"""

import json
from pathlib import Path

import pytest

from tests.micro import Folder, table_of

STEPS = 20
STAGES = ["pretrain", "train", "bptt", "finetune"]
CELLS = {
    "masktrack": {"method": "masktrack"},
    "feelvos": {"method": "feelvos"},
    "stm": {"method": "stm", "network": {"head_start": False}, "stm": {"memory_encoder": "full", "other_masks": True}},
    "noisy": {
        "method": "masktrack",
        "cues": "M",
        "train": {"mask_noise": 2, "distort_masks": True},
        "finetune": {"mask_noise": 1, "bend": True},
    },
}
STUDY = {
    "train": {"steps": STEPS, "rate": 2e-4},  # a higher rate magnifies rounding
    "pretrain": {"share": 1},
    "bptt": {"share": 1},
    "finetune": {"samples_per_object": 14, "rate": 1e-4},
}


def losses_of(cell, folder):
    cells = {"it": {"cues": "M+I+Ref", "stages": STAGES} | CELLS[cell]}
    study = Folder(folder, STUDY, {"matrix": {"cells": cells}}, table_of("it"))
    study.build("it", until="infer")
    curves = {stage: (study.job("it", stage) / "weights.curve.jsonl").read_text().splitlines() for stage in STAGES}
    return {stage: [json.loads(point)["loss"] for point in curve[:STEPS]] for stage, curve in curves.items()}


@pytest.mark.parametrize("cell", CELLS)
def test_twenty_steps_of_each_stage_give_the_same_losses(tmp_path, cell):
    expected = json.loads(Path(__file__).with_name("losses_of_0.2.0.json").read_text())[cell]
    for stage, losses in losses_of(cell, tmp_path).items():
        # With another release of torch, on another CPU, 0.2.0 itself strays from these by up to 2.1e-3.
        assert losses == pytest.approx(expected[stage], rel=5e-3), stage
