import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tests.micro import Folder, model_settings
from tests.steps import TRAIN, flat, gradients, trainer_on
from tests.variants import VARIANTS
from vos_core.data.packed import labelled_frame
from vos_core.jobs.weights_file import read_model_settings
from vos_core.models import weights
from vos_core.propagation.frame_loop import FrameLoop
from vos_core.runtime.runtime import Runtime
from vos_core.training.batches import prepare
from vos_core.training.bptt import from_own_predictions
from vos_core.training.clips import Clip
from vos_core.training.objective import Objective, from_true_masks
from vos_core.training.trainer import make_optimiser
from vos_core.training.warps import random_crop

RUNTIME = Runtime("fp32")
LEARNT = 0.8  # IoU; eight seeds reach 0.84 or more


def fresh(settings, runtime=RUNTIME):
    torch.manual_seed(0)
    return runtime.for_training(weights.build(settings))


def moving_clips(video, times, object_ids):
    """Frames so far apart that no earlier mask fits the last."""
    frames = [labelled_frame(video.read_frame(t), video.read_mask(t), 48) for t in times]
    grid = random_crop(np.random.default_rng(0), frames[0][..., 3] > 0, 64, zoom=1)
    return [Clip(frames, [grid] * len(times), ids) for ids in object_ids]


def last_frames_iou(predicted, batch):
    """For each object."""
    truth = batch.masks[-1] > 0
    return (predicted & truth).sum((2, 3)) / (predicted | truth).sum((2, 3))


SHORT = (0, 2, 8), [[1], [2]]
LONG = (0, 1, 2, 3, 9), [[1, 2]]


@pytest.mark.parametrize("shape", [SHORT, LONG])
def test_no_shortcut_comes_near_the_iou_that_counts_as_learning(generated_video, shape):
    batch = prepare(moving_clips(generated_video, *shape), 64, RUNTIME)()
    both_objects = batch.masks[-1].sum((0, 1), keepdim=True)
    for shortcut in (*batch.masks[:-1], both_objects):
        assert last_frames_iou(shortcut > 0, batch).max() < LEARNT - 0.15


@pytest.mark.parametrize(
    ("method", "options", "unroll", "shape"),
    [
        ("masktrack", {}, from_true_masks, SHORT),
        ("feelvos", {}, from_true_masks, SHORT),
        ("stm", {}, from_true_masks, SHORT),
        ("masktrack", {}, from_own_predictions, SHORT),
        ("stm", {"memory_encoder": "light", "sensory": 8, "joint_objects": True}, from_true_masks, LONG),
    ],
)
def test_the_trainer_overfits_one_clip_and_tells_its_objects_apart(generated_video, method, options, unroll, shape):
    clips = moving_clips(generated_video, *shape)
    trainer = trainer_on(model_settings(method, options=options), clips, unroll, RUNTIME, steps=120, kept_frames=2)
    for _ in trainer.steps():
        pass
    batch = prepare(clips, 64, RUNTIME)()
    *_, (_, logits) = unroll(FrameLoop(trainer.model, 1, 2), batch)
    assert last_frames_iou(logits > 0, batch).min() > LEARNT


def test_the_rate_falls_by_the_poly_rule_and_the_backbone_has_its_share(clips):
    trainer = trainer_on(model_settings("masktrack"), clips, from_true_masks, RUNTIME, steps=4, backbone_rate=0.1)
    rates = [sorted(group["lr"] for group in trainer.optimiser.param_groups) for _ in trainer.steps()]
    np.testing.assert_allclose(rates, np.outer(np.array([1, 0.75, 0.5, 0.25]) ** 0.9, [2e-4, 2e-3]))


@pytest.mark.parametrize("settings", VARIANTS)
def test_bptt_carries_the_last_loss_back_to_the_middle_logits(clips, settings):
    batch = prepare(clips, 64, RUNTIME)()
    (_, middle), (_, last) = from_own_predictions(FrameLoop(fresh(settings)), batch)
    (gradient,) = torch.autograd.grad(F.binary_cross_entropy_with_logits(last, batch.masks[2]), middle)
    assert gradient.abs().sum() > 0


def test_bptts_gradient_is_the_slope_of_its_loss(clips):
    model = fresh(model_settings("masktrack", "M", head_start=True))
    objective, batch = Objective(model, from_own_predictions, TRAIN), prepare(clips, 64, RUNTIME)()
    objective(batch, 0).backward()
    losses, bias = [], model.logits.conv.bias
    for nudge in (0.01, -0.02):
        bias.data += nudge
        losses.append(objective(batch, 0).item())
    assert bias.grad.item() == pytest.approx((losses[0] - losses[1]) / 0.02, rel=0.01)


@pytest.mark.parametrize("settings", VARIANTS)
def test_accumulated_gradients_equal_the_whole_batchs_and_reach_every_parameter(clips, settings):
    clips = [clip._replace(frames=[*clip.frames, clip.frames[1]], grids=clip.grids[:1] * 4) for clip in clips]
    whole, parts = (gradients(settings, clips, from_true_masks, RUNTIME, micro_batch) for micro_batch in (2, 1))
    assert all(gradient is not None for gradient in whole.values())
    assert (flat(parts) - flat(whole)).norm() < 5e-3 * flat(whole).norm()  # rounding may tip a ReLU either way


@pytest.mark.parametrize("method", ["masktrack", "feelvos", "stm"])
def test_tuned_and_plain_training_have_the_same_gradients(clips, method):
    wide = model_settings(method, width=128)
    tuned, plain = (flat(gradients(wide, clips, from_true_masks, Runtime("fp32", tuned))) for tuned in (True, False))
    assert 0 < (tuned - plain).norm() < 5e-3 * plain.norm()


@pytest.mark.parametrize("method", ["masktrack", "feelvos", "stm"])
@pytest.mark.parametrize("head_start", [False, True])
def test_bf16_gradients_point_the_way_of_fp32s(clips, method, head_start):
    settings = model_settings(method, head_start=head_start)
    results = [flat(gradients(settings, clips, from_own_predictions, Runtime(kind))) for kind in ("fp32", "bf16")]
    assert not torch.equal(*results)
    assert torch.cosine_similarity(*results, dim=0) > 0.95


def test_the_tuned_optimiser_takes_the_plain_ones_steps():
    results = []
    for runtime in (RUNTIME, Runtime("fp32", tuned=False)):
        optimiser = make_optimiser(model := fresh(model_settings("feelvos"), runtime), TRAIN, runtime)
        for _ in range(3):  # Adam's first step is the gradient's sign, whatever its settings
            optimiser.zero_grad()
            sum((p * torch.randn(p.shape)).sum() for p in model.parameters()).backward()
            optimiser.step()
        results.append(model.state_dict())
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("backbone_rate", [0, 1])
def test_batch_norm_stays_frozen_through_every_stage(tmp_path, backbone_rate):
    watched = {"backbone_rate": backbone_rate, "data": {"davis": {"held_out": 1}}}
    study = Folder(tmp_path, {"train": watched, "stm": {"memory_encoder": "full"}})
    study.build("stm-all", until="infer")
    trained = weights.load(study.job("stm-all", "finetune") / "weights.safetensors")
    torch.manual_seed(0)
    first = weights.build(read_model_settings(study.job("stm-all", "train") / "weights.safetensors"))
    norms = [name for name, module in first.named_modules() if isinstance(module, nn.BatchNorm2d)]
    assert norms
    for name in norms:
        torch.testing.assert_close(*(m.get_submodule(name).state_dict() for m in (first, trained)), atol=0, rtol=0)
    stems = [model.memory_encoder.backbone.conv1[0] for model in (first, trained)]
    assert torch.equal(stems[0].weight, stems[1].weight) == (backbone_rate == 0)
    assert not torch.equal(stems[0].extra, stems[1].extra)
