"""Where and how a model runs: the device, the precision, and the tuned or the plain path."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from vos_core.jobs.context import Context
from vos_core.models.hardware import find_device
from vos_core.models.method import Method
from vos_core.runtime.devices import fastest_precision, require_bf16, require_kernels
from vos_core.runtime.tricks import Trick

METHOD_CALLS = ("encode", "encode_for_memory", "remember", "segment", "update_state")


@dataclass(frozen=True)
class Runtime:
    precision: str = field(default_factory=fastest_precision)
    tuned: bool = True
    device: torch.device = field(default_factory=find_device)
    cuda_graphs: bool = False
    compile: bool = False  # in training
    tricks: Sequence[Trick] | None = None  # for benchmarks; None takes the usual ones

    def __post_init__(self) -> None:
        if self.on_gpu:
            require_kernels(self.device)
            if self.precision == "bf16":
                require_bf16(self.device)

    @classmethod
    def of_job(cls, context: Context) -> Self:
        compute = context.setup.compute
        return cls(**context.settings["numerics"], cuda_graphs=compute.cuda_graphs, compile=compute.compile)

    @property
    def layout(self) -> torch.memory_format:
        return torch.channels_last if self.tuned else torch.contiguous_format

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def for_training(self, model: Method) -> Method:
        torch.backends.cudnn.benchmark = self.tuned  # crops have one size, so the search repays itself
        return self.place(model).train()

    def place(self, model: Method) -> Method:
        """Move a model to the device, in the runtime's memory layout."""
        # TF32 keeps 10 of fp32's 23 bits, and torch uses it for convs unless told not to.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = self.precision == "bf16"
        for layer in model.modules():
            if isinstance(layer, nn.Conv2d):  # other tensors with four axes, such as position embeddings, are no maps
                layer.to(memory_format=self.layout)  # type: ignore[call-overload]
        return model.to(self.device)

    @property
    def has_graphs(self) -> bool:
        return self.cuda_graphs and self.tuned and self.on_gpu

    def records(self, model: Method) -> bool:
        return self.cuda_graphs and self._can_trace(model)

    def compiles(self, model: Method) -> bool:
        return self.compile and self._can_trace(model)

    def _can_trace(self, model: Method) -> bool:
        """A subclass may have added anything, so each class must say for itself that it is static."""
        return self.tuned and self.on_gpu and "static" in vars(type(model)) and model.static

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")

    def staged(self, data: np.ndarray | Tensor) -> Tensor:
        """In host memory from which the device can copy while it computes."""
        return torch.as_tensor(data).pin_memory() if self.on_gpu else torch.as_tensor(data)

    def tensor(self, data: np.ndarray | Tensor) -> Tensor:
        return self.staged(data).to(self.device, non_blocking=True)


def wrap_calls(model: Method, wrap: Callable[[Any], Any]) -> Method:
    """The same layers and weights, with each call of the method's interface wrapped."""
    wrapped = copy(model)
    for name in METHOD_CALLS:
        setattr(wrapped, name, wrap(getattr(model, name)))
    return wrapped


def mark(device: torch.device) -> Any:
    """An event that is reached once the device has done all that is queued so far."""
    event: Any = torch.cuda.Event(blocking=True) if device.type == "cuda" else torch.cpu.Event()
    event.record()
    return event


def fetch(labels: Tensor | np.ndarray) -> Callable[[], np.ndarray]:
    """Start a copy to the host. Only the thread that calls the result waits for the device."""
    labels = torch.as_tensor(labels)
    host, copied = labels.to("cpu", non_blocking=labels.is_cuda), mark(labels.device)

    def wait() -> np.ndarray:
        copied.synchronize()
        return host.numpy()

    return wait
