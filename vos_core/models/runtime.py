"""Where and how a model runs: the device, the precision, and the tuned or the plain path."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vos_core.models.hardware import fastest_precision, find_device
from vos_core.models.method import Method
from vos_core.models.weights import encoders


@dataclass(frozen=True)
class Runtime:
    precision: str = field(default_factory=fastest_precision)
    tuned: bool = True
    device: torch.device = field(default_factory=find_device)

    @property
    def layout(self) -> torch.memory_format:
        return torch.channels_last if self.tuned else torch.contiguous_format

    def for_training(self, model: Method) -> Method:
        torch.backends.cudnn.benchmark = self.tuned  # crops have one size, so the search repays itself
        return self._place(model).train()

    def for_inference(self, model: Method) -> Method:
        if self.tuned:
            for encoder in encoders(model):
                encoder.fold_batch_norm()
        return self._place(model).eval().requires_grad_(False)

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def _place(self, model: Any) -> Method:
        return model.to(self.device, memory_format=self.layout)
