import numpy as np
import pytest
import torch

from tests import shrunk_sam2
from tests.micro import model_settings
from tests.propagation.test_tracker import FRAMES, boxes
from tests.shrunk_sam2 import shrunk  # noqa: F401
from vos_core.models import weights
from vos_core.propagation.tracker import PLAIN_RULES, Tracker, step_together
from vos_core.runtime.inference import for_inference
from vos_core.runtime.runtime import Runtime
from vos_core.runtime.shared_backbone import SharedBackbone, share_backbones

GIVEN = {1: boxes(1, 2), 3: boxes(0, 0, 7), 4: boxes(0, 2)}  # a late object, and a correction
RULES = [{"feedback": "hard"}, {"background": "track", "normalisation": "logit"}]


def our_models(runtime):
    """The first three have one backbone. MaskTrack's sees masks, and the last has weights of its own."""
    torch.manual_seed(0)
    methods = ["stm", "stm", "feelvos", "masktrack", "stm"]
    models = [weights.build(model_settings(name, head_start=number != 1)) for number, name in enumerate(methods)]
    pretrained = weights.encoders(models[0])[0].imagenet_tensors()
    for encoder in (encoder for model in models[:-1] for encoder in weights.encoders(model)):
        encoder.load_imagenet(pretrained)
    return [for_inference(runtime, model) for model in models]


def sam2_models(runtime):
    return [shrunk_sam2.model_on(runtime, **options) for options in ({}, {"pointers": 0, "cues": "M+I"})]


def trackers_of(models, runtime, logits):
    trackers = [Tracker(model, PLAIN_RULES.model_copy(update=rules), runtime) for model in models for rules in RULES]
    for number, tracker in enumerate(trackers):

        def segment(features, number=number, segment=tracker.objects.segment):
            logits.setdefault(number, []).append(segment(features))
            return logits[number][-1]

        tracker.objects.segment = segment
    return trackers


@pytest.mark.parametrize(("make", "sharing"), [(our_models, [1, 1, 1, 0, 0]), (sam2_models, [1, 1])])
def test_trackers_that_share_a_backbone_or_a_model_give_the_bits_that_each_gives_alone(
    shrunk,  # noqa: F811
    make,
    sharing,
):
    runtime, alone, together = Runtime("fp32", device=torch.device("cpu")), {}, {}
    frames = [(FRAMES[i], GIVEN.get(index)) for index, i in enumerate((0, 1, 2, 2, 3, 4))]
    expected = [[tracker.step(*frame) for frame in frames] for tracker in trackers_of(make(runtime), runtime, alone)]

    share_backbones(models := make(runtime))
    shared = [[layer for layer in model.modules() if isinstance(layer, SharedBackbone)] for model in models]
    assert [len(layers) for layers in shared] == sharing
    assert len({layer for layers in shared for layer in layers}) == 1
    trackers = trackers_of(models, runtime, together)
    found = [step_together(trackers, *frame) for frame in frames]
    assert np.array_equal(np.array(found).swapaxes(0, 1), np.array(expected))
    torch.testing.assert_close(together, alone, rtol=0, atol=0)
