"""The inference job of a trained cell, with any siblings that its process computes too."""

import json
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from vos_core.component import name_of
from vos_core.data.video import Video
from vos_core.jobs.context import Context
from vos_core.jobs.job import WEIGHTS
from vos_core.models import weights
from vos_core.models.method import Method
from vos_core.propagation.tracker import Tracker, step_together
from vos_core.propagation.videos import Steps, segment_split
from vos_core.runtime.devices import describe
from vos_core.runtime.inference import for_inference
from vos_core.runtime.runtime import Runtime
from vos_core.runtime.shared_backbone import share_backbones
from vos_core.study.recipe import METHODS, Infer


def weights_for(context: Context, position: int, video: Video) -> Path:
    if shards := context.settings["shards"]:
        return context.parent(f"weights-{position % shards}") / f"{video.name}.safetensors"
    return context.parent("weights") / WEIGHTS if "weights" in context.job.parents else context.file("init")


def has_own_backbone(model: Method, backbone: str) -> bool:
    """Whether no part of it is the backbone that `network.backbone` names."""
    if ":" in backbone:  # a user's, which only our encoder builds
        return not weights.encoders(model)
    built = {getattr(module, "pretrained_cfg", {}).get("architecture", "") for module in model.modules()}
    return backbone.split(".")[0] not in {name.split(".")[0] for name in built}


def run(context: Context) -> None:
    runtime, chunk = Runtime.of_job(context), context.setup.compute.chunk

    def load(path: Path, settings: dict[str, Any]) -> Method:
        model = weights.load(path, settings)
        if settings["method"] not in METHODS and "backbone" in settings["network"]:
            context.notes["has_own_backbone"] = has_own_backbone(model, name_of(settings["network"]["backbone"]))
        return for_inference(runtime, model)

    @lru_cache(maxsize=1)
    def load_all(*wanted: tuple[Path, str]) -> list[Method]:
        models = {(path, settings): load(path, json.loads(settings)) for path, settings in dict.fromkeys(wanted)}
        if len(models) > 1:
            share_backbones(models.values())
        return [models[each] for each in wanted]

    def start(position: int, video: Video, jobs: list[Context]) -> Steps:
        models = load_all(*((weights_for(job, position, video), json.dumps(job.settings["model"])) for job in jobs))
        rules = (Infer(**job.settings["infer"]) for job in jobs)
        return partial(step_together, [Tracker(*pair, runtime, chunk) for pair in zip(models, rules, strict=True)])

    segment_split(context, start)
    for job in (context, *context.siblings):
        job.notes["device"] = describe(runtime.device)
