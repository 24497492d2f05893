"""Notes follow components and their settings, with no code for any one of them."""

import pytest
import yaml

from tests.reporting.fabricate import ROOT, mirroring, note, own_table, table_with
from tests.reporting.test_notes import ALIKE, DEPART, DIFFER, PARTLY, READINGS, table
from vos_core.reporting.tables.departures import PAPER

FOCAL, GATED = "tests.reporting.own_components:Focal", "tests.reporting.own_components:GatedStm"
LADDER = {
    "STM": ({"base": "stm-ref"}, None),
    "+ shared keys": ({"stm": {"shared_keys": True}}, "stm.shared_keys null → true"),
    "+ L2": ({"stm": {"affinity": "l2"}}, "stm.affinity dot → l2"),
    "+ top-k": ({"stm": {"top_k": 20}}, "stm.top_k 0 → 20"),
    "+ memory": ({"infer": {"memory_every": 5, "memory_cap": 9}}, "infer.memory_every 0 → 5; infer.memory_cap 9"),
    "+ sensory memory": ({"stm": {"sensory": 16}}, "stm.sensory 0 → 16"),
    "+ joint objects": ({"train": {"objects": 2}}, "train.objects 1 → 2"),
    "+ longer clips": ({"train": {"frames": 6}}, "train.frames 3 → 6"),
    "+ loss": (
        {"train": {"loss": {"name": "bootstrapped_ce", "hardest": 0.3}}},
        "train.loss cross_entropy → bootstrapped_ce; train.loss.hardest 0.3",
    ),
    "+ DINOv2": ({"network": {"backbone": "vit_dino"}}, "network.backbone test_resnet.r160_in1k → vit_dino"),
}
CHANGED = [change.split()[0] for _, change in LADDER.values() if change]


def variants(base="stm-ref", **cells):
    return {name: {"base": base, **overrides} for name, overrides in cells.items()}


def ladder(fabricate, settings):
    cells, rows = {}, []
    for position, (label, (overrides, _)) in enumerate(LADDER.items()):
        above = f"step{position - 1}" if position else None
        cells[f"step{position}"] = {"base": above} | overrides
        rows.append({"labels": [label], "cell": f"step{position}", "versus": above})
    cells["step0"] |= {
        "stm": {"shared_keys": None, "affinity": "dot", "top_k": 0, "sensory": 0},
        "infer": {"memory_every": 0},
        "train": {"objects": 1, "frames": 3, "loss": "cross_entropy"},
        "network": {"backbone": "test_resnet.r160_in1k"},
    }
    tables = {"own": {"title": "Own", "columns": {"Change": settings}, "groups": [rows]}}
    study = fabricate(tables=["own"], matrix={"cells": cells, "tables": tables})
    study.score_all()
    return table(study)


def test_a_ladder_says_what_each_row_changes_from_the_row_above(fabricate):
    text = ladder(fabricate, CHANGED)
    expected = [f'- "{label}" differs from the row above: {change}.' for label, (_, change) in LADDER.items() if change]
    assert [line for line in text.splitlines() if line.startswith('- "')] == expected
    assert "minus that of the row above" in text and not note(text, DIFFER)
    assert 'at 128p [row "+ DINOv2"]' in text and 'at 128p [rows "STM" to "+ loss"]' in text


def test_a_ladder_whose_column_forgets_a_setting_gives_the_rows_as_ranges(fabricate):
    text = ladder(fabricate, [setting for setting in CHANGED if setting != "train.objects"])
    ranges = '1 [rows "STM" to "+ sensory memory"]; 2 [rows "+ joint objects" to "+ DINOv2"]'
    assert note(text, DIFFER).endswith(f"show: train.objects is {ranges}.")


def test_rows_with_one_baseline_say_what_they_change_from_it(whole):
    text = table(whole, "8")
    assert '"Still-image pretraining" differs from "Baseline": stages [train] → [pretrain, train].' in text
    assert 'light memory encoder" has the same settings as "Baseline".' in text  # as the demo's STM is that small


def test_the_paper_study_departs_from_nothing_but_the_data_that_it_lacks_here(fabricate):
    paper = yaml.safe_load((ROOT / "workflow/studies/paper.yaml").read_text().replace("e-", ".0e-"))
    study = fabricate(**paper | {"davis": "generated", "youtube_vos": "none", "precision": "fp32"})
    for name in "1234567":
        assert note(table(study, name), DEPART).endswith("): train.data generated videos (davis + youtube_vos).")
    mix = {name: {key: data[key] for key in ("weight", "max_gap")} for name, data in paper["train"]["data"].items()}
    assert mix == PAPER["train.data"]


def test_every_setting_has_the_papers_value_in_one_place(whole):
    cells = whole.publications["summary/all"]["cells"].values()
    with_default = {name for cell in cells for name, value in cell["defaults"].items() if value is not None}
    undecided = {name for cell in cells for name in cell["settings"].keys() - cell["defaults"].keys()} - PAPER.keys()
    assert not with_default & PAPER.keys()
    assert undecided == {"method", "cues", "finetune.per", "infer.memory_cap", "evaluate_on", "precision", "tuned"}


@pytest.mark.parametrize(
    ("overrides", "departure"),
    [
        ({"stm": {"top_k": 20}}, "stm.top_k 20 (0)"),
        ({"train": {"optimizer": {"weight_decay": 0.1}}}, "train.optimizer.weight_decay 0.1 (0)"),
        ({"train": {"optimizer": {"name": "sgd", "momentum": 0.5}}}, "train.optimizer sgd with momentum 0.5 (adam)"),
        ({"train": {"augmentation": "color_jitter"}}, "train.augmentation color_jitter (none)"),
        ({"train": {"loss": {"name": FOCAL, "gamma": 5}}}, f"train.loss {FOCAL} (cross_entropy)"),
        ({"method": GATED, "options": {"gate": True}, "stm": {"sensory": 8}}, "stm.sensory 8 (0)"),
        ({"bptt": {"rate": 0.1}}, "bptt.rate 0.1 (5e-05)"),
        ({"bptt": {"loss": "dice"}}, "bptt.loss dice (cross_entropy)"),
        ({"finetune": {"schedule": "cosine"}}, "finetune.schedule cosine (constant)"),
        ({"bptt": {"batch": 32, "loss": "cross_entropy"}, "split": "test-dev"}, None),
    ],
)
def test_a_setting_departs_from_the_paper_where_it_leaves_its_default(fabricate, overrides, departure):
    def departures(**more):
        cells = {"mine": {"base": "stm-ref", "stages": ["train", "bptt", "finetune"], **more}}
        listed = note(table(fabricate(**mirroring(own_table("mine", cells=cells)))), DEPART)
        return set(listed.partition("): ")[2].removesuffix(".").split("; "))

    assert departures(**overrides) - departures() == ({departure} if departure else set())


def test_a_column_for_a_component_stands_for_its_settings_but_not_the_reverse(fabricate):
    cells = variants(
        plain={"train": {"loss": "cross_entropy"}},
        two={"train": {"loss": {"name": FOCAL, "gamma": 2}}},
        five={"train": {"loss": {"name": FOCAL, "gamma": 5}}},
    )
    rows = [["CE", "plain"], ["mild", "two"], ["strong", "five"]]
    assert note(table(fabricate(**table_with({"Loss": ["train.loss"]}, rows, cells=cells))), ALIKE)
    rows[2][0] = "mild"
    text = table(fabricate(**table_with({"Loss": ["train.loss"]}, rows, cells=cells)))
    assert "train.loss.gamma is 2" in note(text, DIFFER)
    rows = [["-", "plain"], ["2", "two"], ["5", "five"]]
    text = table(fabricate(**table_with({"Gamma": ["train.loss.gamma"]}, rows, cells=cells)))
    assert 'show: train.loss is cross_entropy [row "-"]' in note(text, DIFFER) and not note(text, PARTLY)


@pytest.mark.parametrize(
    ("own", "difference"),
    [
        ({"rate": 0.1}, 'bptt.rate is 0.001 [row "stm-bptt"]; 0.1 [row "own"]'),
        ({"optimizer": {"eps": 0.1}}, 'bptt.optimizer.eps is 1e-08 [row "stm-bptt"]; 0.1 [row "own"]'),
        ({"rate": 0.001}, None),
    ],
)
def test_a_stages_own_setting_counts_against_rows_that_inherit_it(fabricate, own, difference):
    text = table(fabricate(**own_table("stm-bptt", "own", cells=variants("stm-bptt", own={"bptt": own}))))
    assert note(text, DIFFER).partition("show: ")[2] == (f"{difference}." if difference else "")
    assert not note(text, PARTLY)


def test_each_stage_has_its_own_batch_and_clips(fabricate):
    cells = variants("stm-bptt", own={"train": {"batch": 4}, "bptt": {"batch": 2, "frames": 5}})
    text = table(fabricate(**mirroring(own_table("own", cells=cells))))
    assert "train 300 at batch size 4 + bptt 60 at batch size 2." in text
    assert "BPTT continues" in note(text, READINGS) and "three frames" not in note(text, READINGS)


def test_a_subclass_of_stm_is_compared_and_described_as_stm(fabricate):
    cells = variants(ours={"method": GATED, "stm": {"key": 8}})
    text = table(fabricate(**table_with({"Model": ["method"]}, [["A", "stm-ref"], ["B", "ours"]], cells=cells)))
    assert note(text, DIFFER).endswith('show: stm.key is 48 [row "A"]; 8 [row "B"].')
    assert note(text, PARTLY).endswith("rows: options.gate.")
    assert "STM's baseline" in note(table(fabricate(**mirroring(own_table("ours", cells=cells)))), READINGS)
