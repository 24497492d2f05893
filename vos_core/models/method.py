"""The interface that training and inference drive. Shapes: B clips, K objects, frames of H x W."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from vos_core.component import Component
from vos_core.data.resize import resize_frame, resize_labels
from vos_core.study.recipe import Cues, Network


class Past[Memory](NamedTuple):
    """What has been remembered of some objects."""

    reference: Memory | None  # None without the Ref cue
    previous: Memory
    kept: Sequence[Memory] = ()  # frames in between
    state: Any = None  # the method's own, from `segment` and `update_state`


class Method[Features, Memory](nn.Module, Component, ABC):
    """Turns images into features, remembers (features, masks), and predicts one logit map per object.

    For each frame the loop calls `encode`, `segment` (except where masks are given), `remember` and `update_state`.
    A simple method writes `encode`, `remember` and `predict`.
    """

    reads_kept_frames = False  # whether it uses `past.kept`, and so takes `memory_every`
    joint_objects = False  # whether objects affect each other; they then always go through the network together
    enlarges_logits = False  # whether inference enlarges its logits, which may then be coarse, and not probabilities

    def __init__(self, network: Network, cues: Cues, **settings: Any) -> None:
        nn.Module.__init__(self)
        Component.__init__(self, **settings)
        self.network = network
        self.uses_previous_image = cues != "M"
        self.uses_reference = cues == "M+I+Ref"

    @property
    def static(self) -> bool:
        """Whether its calls can be CUDA graphs: they pass tensors in tuples, and never branch on or read a value."""
        return False

    def backbone_parameters(self) -> Iterable[nn.Parameter]:
        """Those that learn at `backbone_rate`, besides the pretrained ones of any `Encoder` in it."""
        return []

    def resize_frame(self, rgb: np.ndarray) -> np.ndarray:
        """(height, width, 3) uint8 -> (H, W, 3), in inference and fine-tuning."""
        return resize_frame(rgb, self.network.resolution)

    def resize_labels(self, labels: np.ndarray) -> np.ndarray:
        return resize_labels(labels, self.network.resolution)

    @abstractmethod
    def encode(self, images: Tensor) -> Features:
        """All the work that no object affects. Images are (B, 3, H, W) in 0..1, with H and W multiples of 16."""

    def encode_for_memory(self, images: Tensor) -> Features:
        """`encode` for a frame that is only remembered, never segmented: a method may do less here."""
        return self.encode(images)

    @abstractmethod
    def remember(self, features: Features, masks: Tensor, others: Tensor) -> Memory:
        """Masks are (B, K, H, W) in 0..1; `others` is, for each object, the sum of all other objects' masks."""

    def predict(self, features: Features, past: Past[Memory]) -> Tensor:
        """Logits (B, K, H, W)."""
        raise NotImplementedError(f"{type(self).__name__} needs a `predict` or a `segment`")

    def segment(self, features: Features, past: Past[Memory]) -> tuple[Tensor, Any]:
        """The logits, and the state to go on with. Write this in place of `predict` if segmenting changes the state."""
        return self.predict(features, past), past.state

    def update_state(self, state: Any, memory: Memory) -> Any:
        """The state once a frame has been remembered. Before the objects' first frame it is None."""
        return state

    def memorise(self, features: Features, masks: Tensor, others: Tensor, state: Any) -> tuple[Memory, Any]:
        """`remember`, and then `update_state`. Write this if what is remembered depends on the state."""
        memory = self.remember(features, masks, others)
        return memory, self.update_state(state, memory)
