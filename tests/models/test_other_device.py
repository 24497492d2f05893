"""No tensor stays behind on the CPU. The `meta` device stands in for a GPU: it refuses to mix, and holds no values."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch

from tests.variants import VARIANTS
from vos_core.models import weights
from vos_core.models.runtime import Runtime
from vos_core.propagation.tracker import PLAIN_RULES, Tracker
from vos_core.training.bptt import from_own_predictions
from vos_core.training.clips import Layer, collate
from vos_core.training.loop import accumulate
from vos_core.training.objective import Objective
from vos_core.training.warps import random_crop

RUNTIME = Runtime("fp32", device=torch.device("meta"))
FRAME = np.ones((48, 64, 4), np.uint8)


@pytest.fixture(autouse=True)
def without_values(monkeypatch):
    def one_group(embedding, labels, limit):  # grouping the reference is the one step that reads values
        return [(embedding.flatten(1).T, labels[:, 0, 0])]

    monkeypatch.setattr("vos_core.models.feelvos.group_reference", one_group)
    monkeypatch.setattr(torch, "autocast", lambda *arguments, **options: nullcontext())


@pytest.mark.parametrize("settings", VARIANTS[:1] + VARIANTS[5::4] + VARIANTS[10::5])
def test_training_and_inference_stay_on_the_device_and_never_wait_for_it(settings):
    model = RUNTIME.for_training(weights.build(settings))
    layer = Layer([FRAME] * 3, [random_crop(np.random.default_rng(0), FRAME[..., 3] > 0, 32)] * 3, 1)
    assert accumulate(Objective(model, from_own_predictions, 1), [collate([[layer, layer]])], 1, 32, RUNTIME).is_meta
    rules = PLAIN_RULES.model_copy(update={"background": "track", "feedback": "hard"})
    tracker = Tracker(RUNTIME.for_inference(model), rules, RUNTIME)
    assert all(tracker.step(FRAME[..., :3].copy(), given).is_meta for given in (FRAME[..., 3], None))
