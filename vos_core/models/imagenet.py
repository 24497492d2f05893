"""The job that tries the backbone, and puts its pretrained weights where compute nodes need no network for them."""

import re
import shutil
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import timm
import torch
from huggingface_hub import try_to_load_from_cache
from torch import Tensor, nn

from vos_core.component import Choice, name_of
from vos_core.errors import InputError
from vos_core.files import atomic
from vos_core.jobs.context import Context
from vos_core.jobs.job import WEIGHTS
from vos_core.jobs.recorder import Recorder
from vos_core.models.backbone import Backbone
from vos_core.models.backbone_trial import lines_in, one_line, refusing, try_backbone
from vos_core.models.encoder import build_backbone, is_timm
from vos_core.models.sam2_weights import published_weights
from vos_core.models.timm_backbones import outline, timm_backbone
from vos_core.models.weights import save_tensors
from vos_core.study.sam2 import Release

WITHOUT_WEIGHTS = "set backbone_weights to a .safetensors file or to `random`"


def run(context: Context) -> None:
    if "published" in context.settings:  # a whole method's weights
        with atomic(context.folder / WEIGHTS) as scratch:
            shutil.copyfile(published_weights(Release(**context.settings["published"])), scratch)
        return
    choice, stages = context.settings["backbone"], context.settings["stages"]
    try_backbone(choice, stages)
    if not context.settings.get("pretrained", True):
        return
    if "weights" in context.job.data:
        backbone = from_file(choice, stages, context.file("weights"))
    elif is_timm(choice):
        backbone = downloaded(name_of(choice), stages)
        note_downloads(context, backbone)
    else:
        backbone = with_own_weights(choice, stages)
        if name_of(choice).startswith("vos_core."):  # what a user's class reads is observed
            note_downloads(context, *backbone.children())
    save_tensors(backbone.state_dict(), context.folder / WEIGHTS)


def note_downloads(context: Context, *timm_models: Any) -> None:
    for source in (model.pretrained_cfg.get("hf_hub_id") for model in timm_models):
        if source and isinstance(fetched := try_to_load_from_cache(source, "model.safetensors"), str):
            Recorder(context).note_download(Path(fetched))


def downloaded(name: str, stages: int) -> Any:
    config = timm.models.get_pretrained_cfg(name)
    if config is None or not config.has_weights:
        raise InputError(f"network.backbone: timm has no pretrained {name}. Choose another, or {WITHOUT_WEIGHTS}.")
    with refusing(name, "cannot load its pretrained weights"):
        try:
            return timm_backbone(name, stages, pretrained=True)[0]
        except Exception as error:
            if not (lines_in("huggingface_hub", error) or lines_in("torch.hub", error)):
                raise
            source = f"https://huggingface.co/{config.hf_hub_id}" if config.hf_hub_id else config.url
            raise InputError(
                f"Could not download the pretrained weights of {name}: {one_line(error)} On a machine that can reach "
                f"{source}, get them as a .safetensors file, and give --config backbone_weights=FILE."
            ) from None


def with_own_weights(choice: Choice, stages: int) -> nn.Module:
    backbone, spec = build_backbone(choice, stages)
    if type(backbone).load_pretrained is Backbone.load_pretrained:  # else tables would call random weights pretrained
        raise InputError(f"network.backbone: {spec.name} has no `load_pretrained`. Write it, or {WITHOUT_WEIGHTS}.")
    with refusing(choice, "fails in `load_pretrained`"):
        backbone.load_pretrained()
    return backbone


def from_file(choice: Choice, stages: int, file: Path) -> nn.Module:
    name = name_of(choice)
    try:
        tensors = safetensors.torch.load_file(file)
    except safetensors.SafetensorError as error:
        raise InputError(f"backbone_weights: {file} is damaged: {one_line(error)} Copy it again.") from None
    try:
        if is_timm(choice):
            return _timm_from_file(name, stages, file, tensors)
        backbone, _ = build_backbone(choice, stages)
        backbone.load_state_dict(tensors)
        return backbone
    except Exception as error:  # timm's converters raise many kinds
        owner = "timm's " if is_timm(choice) else ""
        cause = error if isinstance(error, InputError) else one_line(error)
        raise InputError(
            f"backbone_weights: {file} does not hold {owner}{name}: {cause} Name the file's model in network.backbone."
        ) from None


def _timm_from_file(name: str, stages: int, file: Path, tensors: dict[str, Tensor]) -> nn.Module:
    """timm renames and resamples a file's tensors, but passes over any that are missing or left over."""
    one, other = (
        timm_backbone(name, stages, pretrained=True, pretrained_cfg_overlay={"file": str(file)})[0] for _ in range(2)
    )
    others = other.state_dict()
    if still_random := [key for key, tensor in one.state_dict().items() if not torch.equal(tensor, others[key])]:
        raise InputError(f"it lacks {still_random[0]}.")
    if further := _further_blocks(set(tensors), set(outline(name, num_classes=0).state_dict())):
        raise InputError(f"it is of a deeper model, with {further[0]}.")
    return one


def _further_blocks(in_file: set[str], in_model: set[str]) -> list[str]:
    """Tensors named as the model's are, but for a number. A file in another naming cannot be judged."""
    patterns = {re.sub(r"\d+", "#", key) for key in in_model}
    return sorted(key for key in in_file - in_model if re.sub(r"\d+", "#", key) in patterns and in_model <= in_file)
