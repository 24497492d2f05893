"""timm's models as backbones: which of their maps to take, and the arguments that free them from one image size."""

import difflib
import inspect
import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import timm
import torch
from timm.layers import PatchEmbed
from timm.models.vision_transformer import VisionTransformer

from vos_core.errors import InputError
from vos_core.models.levels import BackboneSpec, is_plain, maps_of_levels
from vos_core.models.vit import VitWithKeptPositions

VIT_PATCH = 16
# How far into a plain ViT its two maps are taken. Its very last blocks match worse than these.
VIT_DEPTHS = (Fraction(8, 12), Fraction(10, 12))


def timm_backbone(name: str, stages: int, **loading: Any) -> tuple[Any, BackboneSpec]:
    """With random weights, unless `loading` has timm's arguments for others."""
    arguments = _feature_arguments(name, stages)
    backbone: Any = timm.create_model(name, **arguments, **loading)
    if type(vit := getattr(backbone, "model", None)) is VisionTransformer:
        vit.__class__ = VitWithKeptPositions
    config, strides = backbone.pretrained_cfg, backbone.feature_info.reduction()
    first_conv = config.get("first_conv") or ()
    # A pyramid's windows may need multiples of its last stride even where that stage is not used, as Hiera's do.
    last_stride = 1 if "output_stride" in arguments or is_plain(strides) else 32
    return backbone, BackboneSpec(
        name,
        backbone.feature_info.channels(),
        strides,
        config["mean"],
        config["std"],
        _names_in(backbone, [first_conv] if isinstance(first_conv, str) else first_conv),
        size_multiple=math.lcm(*strides, last_stride),
        standardise=_all_strides(name)[0] >= 4,  # it begins with patches, as ConvNeXt and transformers do
        channels_last=getattr(backbone, "output_fmt", None) == "NHWC",
    )


@cache
def _feature_arguments(name: str, stages: int) -> dict[str, Any]:
    _require_known(name)
    model = outline(name)
    if not getattr(model, "feature_info", None):
        raise InputError(f"network.backbone: timm's {name} has no feature maps. Choose another.")
    arguments = {"features_only": True} | _for_any_size(model)
    strides = _all_strides(name)
    if is_plain(strides):
        late_blocks = tuple(sorted({math.ceil(depth * len(strides)) - 1 for depth in VIT_DEPTHS}))
        maps_of_levels(name, [strides[block] for block in late_blocks], stages)
        return arguments | _with_patches_of_16(model) | {"out_indices": late_blocks}
    arguments["out_indices"] = tuple(index for level in maps_of_levels(name, strides, stages) for index in level)
    return arguments | ({"output_stride": 16} if _can_be_dilated(name, arguments) else {})


@cache
def _all_strides(name: str) -> list[int]:
    return [info["reduction"] for info in outline(name).feature_info]


def outline(name: str, **arguments: Any) -> Any:
    """The model without storage, which takes little time and draws no random numbers."""
    with torch.device("meta"):
        return timm.create_model(name, **arguments)


def _require_known(name: str) -> None:
    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture):
        similar = difflib.get_close_matches(architecture, timm.list_models()) or ["resnet18", "resnet50"]
        raise InputError(f"network.backbone: timm has no model '{architecture}'. Try {' or '.join(similar)}.")
    tagged = timm.list_models(f"{architecture}.*", include_tags=True)
    if tag and name not in tagged:
        raise InputError(
            f"network.backbone: timm has no weights '{tag}' for {architecture}. "
            f"It has {', '.join(tagged or [architecture])}."
        )


def _for_any_size(model: Any) -> dict[str, Any]:
    """Swin then makes its window masks for each image, and a ViT resamples its position embedding."""
    taken = {name for parent in type(model).__mro__ for name in inspect.signature(parent).parameters}
    if "strict_img_size" in taken:
        return {"strict_img_size": False}
    return {"dynamic_img_size": True} if "dynamic_img_size" in taken else {}


def _with_patches_of_16(model: Any) -> dict[str, Any]:
    """timm resamples DINOv2's 14x14 kernel as it loads it, so that tokens lie on the grid of stride 16."""
    patches = getattr(model, "patch_embed", None)
    if not isinstance(patches, PatchEmbed) or patches.patch_size != (14, 14):
        return {}
    return {"patch_size": VIT_PATCH, "img_size": tuple(VIT_PATCH * count for count in patches.grid_size)}


def _can_be_dilated(name: str, arguments: dict[str, Any]) -> bool:
    """timm does not list the models that can: the others refuse the argument, or ignore it."""
    try:
        dilated = outline(name, **arguments, output_stride=16)
    except AssertionError, TypeError, ValueError:
        return False
    return max(info["reduction"] for info in dilated.feature_info.info) <= 16


def _names_in(backbone: Any, names: Sequence[str]) -> list[str]:
    """timm's feature wrappers put a prefix before a layer's name, or turn its first dot into an underscore."""
    spellings = {form for name in names for form in (name, name.replace(".", "_", 1), f"model.{name}", f"body.{name}")}
    return [name for name, _ in backbone.named_modules() if name in spellings]
