"""What can be done to a model once its weights are final. No training job is keyed by this."""

from itertools import pairwise
from typing import Any

import timm
import torch
from torch import nn

from vos_core.models.method import Method
from vos_core.models.weights import encoders
from vos_core.runtime.bf16_search import use_bf16_search
from vos_core.runtime.gpu_inference import gpu_tricks, with_cuda_graphs
from vos_core.runtime.mix_first import use_mix_first
from vos_core.runtime.runtime import Runtime
from vos_core.runtime.sam2 import store_sam2_in_bf16, use_fast_sam2
from vos_core.runtime.shared_affinity import use_shared_affinity
from vos_core.runtime.tricks import Trick, apply_tricks, is_in_scope


def for_inference(runtime: Runtime, model: Method) -> Method:
    if runtime.tuned and not has_tied_weights(model):  # folding scales a conv's weights, for all who share them
        for encoder in encoders(model):
            fold_batch_norm(encoder.backbone)
    apply_tricks(model, default_tricks(runtime) if runtime.tricks is None else runtime.tricks)
    model = runtime.place(model).eval().requires_grad_(False)
    if runtime.precision == "bf16":
        if is_in_scope(store_sam2_in_bf16, model):
            store_sam2_in_bf16(model)
        for encoder in encoders(model):
            store_convs_in_bf16(encoder.aspp)
            if is_from_timm(encoder.backbone):  # a user's may run parts of itself in fp32
                store_convs_in_bf16(encoder.backbone)
    return with_cuda_graphs(runtime, model)


def default_tricks(runtime: Runtime) -> list[Trick]:
    if not runtime.tuned:
        return []
    if runtime.device.type != "cpu":
        return [use_fast_sam2, *gpu_tricks(runtime)]
    in_bf16 = [use_bf16_search] if runtime.precision == "bf16" else []
    return [use_fast_sam2, use_mix_first, use_shared_affinity, *in_bf16]


def has_tied_weights(model: Method) -> bool:
    return len(list(model.parameters())) < len(list(model.named_parameters(remove_duplicate=False)))


def is_from_timm(backbone: nn.Module) -> bool:
    return type(backbone).__module__.startswith("timm.")


@torch.no_grad()
def fold_batch_norm(backbone: Any) -> None:
    """Only in timm's ResNets is each batch norm known to follow the conv that is declared before it."""
    architecture = backbone.pretrained_cfg["architecture"].split(".")[0] if is_from_timm(backbone) else None
    if architecture not in timm.list_models(module="resnet"):
        return
    for parent in list(backbone.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and conv.bias is None and type(norm) is nn.BatchNorm2d:
                assert norm.running_mean is not None and norm.running_var is not None
                scale = norm.weight / (norm.running_var + norm.eps).sqrt()
                for kernel in conv.parameters():  # a stem with extra channels has two
                    kernel.mul_(scale.view(-1, 1, 1, 1))
                conv.bias = nn.Parameter(norm.bias - norm.running_mean * scale)
                setattr(parent, name, nn.Identity())


def store_convs_in_bf16(layers: nn.Module) -> None:
    """Else autocast would convert their weights for every frame."""
    for layer in layers.modules():
        if isinstance(layer, nn.Conv2d):
            layer.bfloat16()
