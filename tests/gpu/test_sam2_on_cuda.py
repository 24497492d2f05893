"""SAM 2.1 on a real GPU, against the plain path on the CPU."""

import pytest
import torch

from tests.shrunk_sam2 import PLAIN, clip, error, logits_of, model_on, settings, shrunk  # noqa: F401
from tests.steps import flat, gradients
from vos_core.propagation.tracker import Tracker
from vos_core.runtime.runtime import Runtime
from vos_core.study.recipe import Infer
from vos_core.study.sam2 import RULES
from vos_core.training.objective import from_true_masks

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU: set VOS_TEST_GPU=1"),
    pytest.mark.usefixtures("shrunk"),
]


@pytest.mark.parametrize("options", [{}, {"square": False, "pointers": 0}, {"cues": "M"}])
@pytest.mark.parametrize("tuned", [False, True])
def test_inference_follows_the_cpu(options, tuned):
    frames, labels = clip(10, (64, 100))
    expected = logits_of(model_on(PLAIN, **options), PLAIN, frames, {0: labels})
    runtime = Runtime("fp32", tuned)
    assert error(logits_of(model_on(runtime, **options), runtime, frames, {0: labels}), expected) < 1e-3
    runtime = Runtime(tuned=tuned)  # bf16, where the GPU has it
    assert error(logits_of(model_on(runtime, **options), runtime, frames[:3], {0: labels}), expected[:2]) < 0.1


@pytest.mark.parametrize("options", [{"pointers": 3}, {"square": False, "pointers": 0}, {"cues": "M"}])
def test_cuda_graphs_change_nothing_through_videos_of_two_sizes(options):
    eager, replayed = Runtime("fp32", cuda_graphs=False), Runtime("fp32", cuda_graphs=True)
    plain, model = model_on(eager, **options), model_on(replayed, **options)
    for size in [(64, 100), (64, 64), (64, 100)]:
        frames, labels = clip(18, size)
        expected = logits_of(plain, eager, frames, {0: labels})
        assert error(logits_of(model, replayed, frames, {0: labels}), expected) < 1e-4
    assert model.encode.recordings and model.segment.recordings and model.memorise.recordings


def test_no_frame_waits_for_the_gpu():
    (frames, labels), runtime = clip(4), Runtime()
    tracker = Tracker(model_on(runtime), Infer(**RULES), runtime)
    for index, rgb in enumerate(frames[:-1]):
        tracker.step(rgb, None if index else labels)
    torch.cuda.set_sync_debug_mode("error")
    try:
        found = tracker.step(frames[-1])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert found.is_cuda


def test_training_has_the_cpus_gradients(clips):
    expected, found = (flat(gradients(settings(), clips, from_true_masks, on)) for on in (PLAIN, Runtime("fp32")))
    assert (found - expected).norm() < 0.02 * expected.norm()
