"""Inference on a GPU: its tricks, and which calls run as CUDA graphs."""

from copy import copy

from vos_core.models.method import Method
from vos_core.runtime.bf16_search import use_bf16_search
from vos_core.runtime.cuda_graphs import Replayed
from vos_core.runtime.fused_resnet import use_fused_resnet
from vos_core.runtime.group_norm import use_channels_last_group_norm
from vos_core.runtime.runtime import Runtime
from vos_core.runtime.tricks import Trick, is_exactly


def gpu_tricks(runtime: Runtime) -> list[Trick]:
    """They have not passed on a GPU, so like the graphs they must be asked for. fp32 is for checking, and has none."""
    if runtime.has_graphs and runtime.precision == "bf16":
        return [use_channels_last_group_norm, use_fused_resnet, use_bf16_search]
    return []


def with_cuda_graphs(runtime: Runtime, model: Method) -> Method:
    """The same layers and weights, with those of the frame loop's calls replayed that can be."""
    if runtime.records(model):
        calls = ["encode", "segment", "memorise"]
    elif runtime.has_graphs and is_exactly(model, "vos_core.models.feelvos.Feelvos"):
        calls = ["encode"]  # its matching groups the reference by its labels
    else:
        return model
    replayed = copy(model)
    for name in calls:
        setattr(replayed, name, Replayed(getattr(model, name)))
    return replayed
