"""The tricks that training uses."""

from vos_core.models.method import Method
from vos_core.runtime.bf16_search import use_bf16_search
from vos_core.runtime.depthwise_gradient import use_depthwise_gradient
from vos_core.runtime.mix_first import use_mix_first
from vos_core.runtime.runtime import Runtime
from vos_core.runtime.tricks import Trick, apply_tricks


def with_training_tricks(runtime: Runtime, model: Method) -> Method:
    apply_tricks(model, training_tricks(runtime) if runtime.tricks is None else runtime.tricks)
    return model


def training_tricks(runtime: Runtime) -> list[Trick]:
    """None in fp32, where a seed is to keep its losses, and none on a GPU, where they have not been timed."""
    if runtime.tuned and runtime.device.type == "cpu" and runtime.precision == "bf16":
        return [use_mix_first, use_bf16_search, use_depthwise_gradient]
    return []
