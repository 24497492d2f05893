"""Where the settings in force are not the paper's."""

from typing import Any

from vos_core.reporting.rows import Table
from vos_core.reporting.runs import Cell

# Not read from workflow/studies/paper.yaml: a user who edits that file has departed from the paper too.
PAPER: dict[str, Any] = {
    "network.backbone": "resnet50.tv_in1k",
    "network.stages": 4,
    "network.width": 256,
    "network.skip_width": 48,
    "network.aspp_rates": [6, 12, 18],
    "network.resolution": 480,
    "network.head_start": False,
    "backbone_weights": "imagenet",
    "init": None,
    "feelvos.embedding": 100,
    "feelvos.radius": 15,
    "feelvos.reference_pixels": 1024,
    "feelvos.head_layers": 4,
    "stm.key": 128,
    "stm.value": 512,
    "stm.memory_encoder": "full",
    "stm.other_masks": False,
    "stm.reads": "joint",
    "train.data": {"davis": {"weight": 5, "max_gap": 3}, "youtube_vos": {"weight": 1, "max_gap": 1}},
    "train.steps": None,
    "train.epochs": 50,
    "train.batch": 32,
    "train.crop": 480,
    "train.rate": {"masktrack": 1e-5, "feelvos": 5e-4, "stm": 5e-5},
    "train.poly_power": 0.9,
    "train.backbone_rate": 1,
    "train.dice": 0,
    "train.distort_masks": False,
    "train.mask_noise": 0,
    "pretrain.share": 0.5,
    "bptt.share": 0.2,
    "finetune.samples_per_object": 2000,
    "finetune.samples_per_video": 60000,
    "finetune.rate": 1e-5,
    "finetune.bend": False,
    "finetune.mask_noise": 0,
    "infer.feedback": "soft",
    "infer.background": "const",
    "infer.normalisation": "none",
    "infer.memory_every": 0,
}


def show(value: Any) -> str:
    """A setting's value, much as a study file would give it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {show(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(show, value))}]"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def departures(table: Table) -> str:
    """Each as `setting ours (the paper's)`, but for those that the labels name."""
    found: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for setting in (setting for setting in PAPER if setting not in table.named_settings):
        for cell in table.cells:
            if pair := _departure(cell, setting):
                for texts, value in zip(found.setdefault(setting, ({}, {})), pair, strict=True):
                    texts[show(value)] = None
    return "; ".join(f"{name} {' or '.join(ours)} ({' or '.join(paper)})" for name, (ours, paper) in found.items())


def _departure(cell: Cell, setting: str) -> tuple[Any, Any] | None:
    ours, paper = cell.settings.get(setting), PAPER[setting]
    if ours is None:  # never read; or null, as train.epochs is where train.steps departs in its place
        return None
    if setting == "train.steps":
        paper = f"{PAPER['train.epochs']} epochs"
    elif setting == "train.rate":
        paper = paper.get(cell.settings["method"], ours)
    elif setting == "train.data":  # the few videos held out to watch training are in the caption
        ours = {name: {key: entry[key] for key in ("weight", "max_gap")} for name, entry in ours.items()}
        if ours != paper and all(paper.get(name) == entry for name, entry in ours.items()):
            ours, paper = " + ".join(ours), " + ".join(paper)
    return None if ours == paper else (ours, paper)
