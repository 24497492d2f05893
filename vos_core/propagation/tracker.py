"""Inference: an object stepped one frame at a time."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vos_core.component import create
from vos_core.data.images import size_fault, size_of
from vos_core.data.masks import objects_in
from vos_core.models.layers import resize
from vos_core.models.method import Method
from vos_core.propagation.frame_loop import FrameLoop
from vos_core.propagation.merging import EPSILON, Background, Normalisation, label
from vos_core.propagation.objects import IndependentObjects, JointObjects
from vos_core.runtime.cuda_graphs import encode_ahead
from vos_core.runtime.runtime import Runtime
from vos_core.study.recipe import Infer

PLAIN_RULES = Infer(feedback="soft", background="const", normalisation="none", memory_every=0, memory_cap=30)


class EncodedFrame(NamedTuple):
    features: Any
    size: torch.Size
    working_size: torch.Size


class Tracker:
    def __init__(self, model: Method, rules: Infer, runtime: Runtime, chunk: int = 8) -> None:
        """At most `chunk` objects go through the network at once, unless the method has `joint_objects`."""
        self.model, self.rules, self.runtime, self.chunk = model, rules, runtime, chunk
        self.background: Background = create("background", rules.background)
        self.normalisation: Normalisation = create("normalisation", rules.normalisation)
        new_loop = self.new_loop = partial(FrameLoop, model, rules.memory_every, rules.memory_cap)
        self.objects = JointObjects(new_loop) if model.joint_objects else IndependentObjects(new_loop, chunk)
        self.union = new_loop()  # all objects as one; it stays empty unless the background rule tracks it

    @property
    def ids(self) -> list[int]:
        return self.objects.ids

    def step(self, rgb: np.ndarray, given: np.ndarray | None = None) -> Tensor:
        """Segment the next frame: (H, W, 3) uint8 -> (H, W) uint8 labels, left on the device.

        `given` holds the labels of objects that start here. One that is followed already starts anew, without its
        past: that is a correction. The other objects lose only the pixels that `given` marks.
        """
        return step_together([self], rgb, given)[0]

    @torch.inference_mode()
    def encode(self, rgb: np.ndarray) -> EncodedFrame:
        """The work that no object and no rule affects. So it can run ahead, or serve all trackers of one model."""
        resized = self.model.resize_frame(rgb)
        with self.runtime.autocast():
            features = encode_ahead(self.model.encode, partial(self._upload, resized))
        return EncodedFrame(features, torch.Size(rgb.shape[:2]), torch.Size(resized.shape[:2]))

    @torch.inference_mode()
    def advance(self, frame: EncodedFrame, given: np.ndarray | None = None) -> Tensor:
        """The rest of `step`, once there is an object."""
        joining = [] if given is None else objects_in(given)
        if corrected := set(joining) & set(self.ids):
            self.objects.forget(corrected)
            self.union = self.new_loop()  # it remembers the wrong pixels too
        if self.ids:
            labels, masks = self._segment(*frame)
        else:
            labels = torch.zeros(frame.size, dtype=torch.uint8, device=self.runtime.device)
            masks = torch.zeros(0, *frame.working_size, device=self.runtime.device)
        if given is not None and joining:
            full_size = self.runtime.tensor(given.copy())
            labels = torch.where(full_size > 0, full_size, labels)
            small = self.runtime.tensor(self.model.resize_labels(given))
            masks = torch.cat([masks * (small == 0), _one_hot(small, joining)])
            self.objects.add(joining)
        self._feed_back(frame.features, masks)
        return labels

    def _upload(self, rgb: np.ndarray) -> Tensor:
        image = self.runtime.tensor(rgb)[None].permute(0, 3, 1, 2) / 255
        return image.contiguous(memory_format=self.runtime.layout)

    def _segment(self, features: Any, size: torch.Size, working_size: torch.Size) -> tuple[Tensor, Tensor]:
        """The labels at the frame's own size, and the masks to feed back."""
        with self.runtime.autocast():
            predicted = self.objects.segment(features).float()
            union = self.union.segment(features).float() if self.union.frames else None
        probabilities = resize(predicted[None], working_size)[0].sigmoid()
        union = None if union is None else resize(union, working_size)[0].sigmoid()
        background = self.background.score(probabilities, union)
        if self.model.enlarges_logits:
            scores = [*background.logit(EPSILON), *predicted]
        else:
            scores = [*background, *probabilities]

        def labels_at(size: torch.Size) -> Tensor:
            enlarged = (resize(score[None, None], size)[0, 0] for score in scores)
            return label(next(enlarged), enlarged, self.ids)

        if self.rules.feedback == "hard":
            return labels_at(size), _one_hot(labels_at(working_size), self.ids)
        return labels_at(size), self.normalisation.normalise(background, probabilities)

    def _feed_back(self, features: Any, masks: Tensor) -> None:
        with self.runtime.autocast():
            self.objects.remember(features, masks)
            if self.background.tracks_union:
                union = masks.sum(dim=0).clamp(max=1)[None, None]
                self.union.remember(features, union, torch.zeros_like(union))


def step_together(trackers: Sequence[Tracker], rgb: np.ndarray, given: np.ndarray | None) -> list[Tensor]:
    """`Tracker.step` for several trackers of one video. Each of their models encodes the frame once."""
    if given is not None and given.shape != rgb.shape[:2]:
        raise size_fault("Tracker.step", size_of(given), size_of(rgb))
    first = trackers[0]
    if not first.ids and (given is None or not objects_in(given)):
        return [torch.zeros(rgb.shape[:2], dtype=torch.uint8, device=first.runtime.device)] * len(trackers)
    one_per_model = {tracker.model: tracker for tracker in trackers}
    frames = {model: tracker.encode(rgb) for model, tracker in one_per_model.items()}
    return [tracker.advance(frames[tracker.model], given) for tracker in trackers]


def _one_hot(labels: Tensor, ids: list[int]) -> Tensor:
    return torch.stack([labels == object_id for object_id in ids]).float()
