import math

import numpy as np
import pytest
import torch
from torch import nn

from tests.micro import Folder, model_settings, write_data
from tests.variants import VARIANTS
from vos_core.data.footage import labelled_frame
from vos_core.data.layouts import open_split
from vos_core.data.source import Source
from vos_core.models import weights
from vos_core.models.runtime import Runtime
from vos_core.training.bptt import from_own_predictions
from vos_core.training.clips import Layer, collate, render
from vos_core.training.loop import accumulate, make_optimiser, poly_rate
from vos_core.training.objective import Objective, from_true_masks, segmentation_loss
from vos_core.training.warps import random_crop

RUNTIME = Runtime("fp32")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """One clip for each of two objects in the same three frames."""
    root = write_data(tmp_path_factory.mktemp("data"))["davis"]
    videos = open_split(Source(root=root, layout="davis2017"), "train")
    video = next(video for video in videos if video.read_mask(0).max() > 1)
    frames = [labelled_frame(video.read_frame(t), video.read_mask(t), 48) for t in range(3)]
    grid = random_crop(np.random.default_rng(0), frames[0][..., 3] > 0, 64, zoom=1)
    return [[Layer(frames, [grid] * 3, object_id)] for object_id in (1, 2)]


def fresh(settings, runtime=RUNTIME):
    torch.manual_seed(0)
    return runtime.for_training(weights.build(settings))


def gradients(model):
    return {name: parameter.grad for name, parameter in model.named_parameters() if parameter.requires_grad}


@pytest.mark.parametrize("method", ["masktrack", "feelvos", "stm"])
def test_each_method_overfits_one_clip_and_tells_its_objects_apart(clips, method):
    model, batch = fresh(model_settings(method)), render(collate(clips), 64, RUNTIME)
    optimiser = make_optimiser(model, 1, RUNTIME)
    for step in range(120):
        optimiser.param_groups[0]["lr"] = poly_rate(2e-3, 0.9, step, 120)
        optimiser.zero_grad()
        Objective(model, from_true_masks, dice=1)(batch).backward()
        optimiser.step()
    predicted, truth = next(from_true_masks(model, batch))[1] > 0, batch.masks[2] > 0
    assert ((predicted & truth).sum((1, 2, 3)) / (predicted | truth).sum((1, 2, 3))).min() > 0.8


@pytest.mark.parametrize("settings", VARIANTS)
def test_bptt_carries_the_last_loss_back_to_the_middle_logits(clips, settings):
    batch = render(collate(clips), 64, RUNTIME)
    (_, middle), (_, last) = from_own_predictions(fresh(settings), batch)
    (gradient,) = torch.autograd.grad(segmentation_loss(last, batch.masks[2], batch.void[2], 0).sum(), middle)
    assert gradient.abs().sum() > 0


def test_bptts_gradient_is_the_slope_of_its_loss(clips):
    model = fresh(model_settings("masktrack", "M", head_start=True))
    objective, batch = Objective(model, from_own_predictions, dice=0), render(collate(clips), 64, RUNTIME)
    objective(batch).backward()
    losses, bias = [], model.logits.conv.bias
    for nudge in (0.01, -0.02):
        bias.data += nudge
        losses.append(objective(batch).item())
    assert bias.grad.item() == pytest.approx((losses[0] - losses[1]) / 0.02, rel=0.01)


@pytest.mark.parametrize("settings", VARIANTS)
def test_accumulated_gradients_equal_the_whole_batchs_and_reach_every_parameter(clips, settings):
    whole, parts = fresh(settings), fresh(settings)
    accumulate(Objective(whole, from_true_masks, 1), [collate(clips)], 0.5, 64, RUNTIME)
    accumulate(Objective(parts, from_true_masks, 1), [collate([clip]) for clip in clips], 0.5, 64, RUNTIME)
    assert all(gradient is not None for gradient in gradients(whole).values())  # several devices need this
    torch.testing.assert_close(gradients(parts), gradients(whole), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("method", ["masktrack", "feelvos", "stm"])
def test_tuned_and_plain_training_have_the_same_gradients(clips, method):
    results = []
    for runtime in (RUNTIME, Runtime("fp32", tuned=False)):
        model = fresh(model_settings(method), runtime)
        accumulate(Objective(model, from_true_masks, 1), [collate(clips)], 0.5, 64, runtime)
        results.append(gradients(model))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("method", ["masktrack", "feelvos", "stm"])
@pytest.mark.parametrize("head_start", [False, True])
def test_bf16_gradients_point_the_way_of_fp32s(clips, method, head_start):
    results = []
    for runtime in (RUNTIME, Runtime("bf16")):
        model = fresh(model_settings(method, head_start=head_start), runtime)
        accumulate(Objective(model, from_own_predictions, 1), [collate(clips)], 0.5, 64, runtime)
        results.append(torch.cat([gradient.flatten() for gradient in gradients(model).values()]))
    assert not torch.equal(*results)
    assert torch.cosine_similarity(*results, dim=0) > 0.95


def test_the_tuned_optimiser_takes_the_plain_ones_step():
    results = []
    for runtime in (RUNTIME, Runtime("fp32", tuned=False)):
        optimiser = make_optimiser(model := fresh(model_settings("feelvos"), runtime), 1, runtime)
        sum((p * torch.randn(p.shape)).sum() for p in model.parameters()).backward()
        optimiser.step()
        results.append(model.state_dict())
    torch.testing.assert_close(*results)


def test_the_loss_is_cross_entropy_and_skips_void():
    logits, truth, void = (torch.tensor(row).view(1, 1, 1, 3) for row in ([2.0, -1, 9], [1.0, 1, 0], [0.0, 0, 1]))
    expected = (math.log(1 + math.exp(-2)) + math.log(1 + math.exp(1))) / 3
    assert segmentation_loss(logits, truth, void, dice=0).item() == pytest.approx(expected)


@pytest.mark.parametrize("backbone_rate", [0, 1])
def test_batch_norm_stays_frozen_through_every_stage(tmp_path, backbone_rate):
    watched = {"backbone_rate": backbone_rate, "data": {"davis": {"held_out": 1}}}
    study = Folder(tmp_path, {"train": watched, "stm": {"memory_encoder": "full"}})
    study.build("stm-all", until="infer")
    trained = weights.load(study.job("stm-all", "finetune") / "weights.safetensors")
    torch.manual_seed(0)
    first = weights.build(study.plan().cell("stm-all")[0].model)
    norms = [name for name, module in first.named_modules() if isinstance(module, nn.BatchNorm2d)]
    assert norms
    for name in norms:
        torch.testing.assert_close(*(m.get_submodule(name).state_dict() for m in (first, trained)), atol=0, rtol=0)
    stems = [model.memory_encoder.backbone.conv1[0] for model in (first, trained)]
    assert torch.equal(stems[0].weight, stems[1].weight) == (backbone_rate == 0)
    assert not torch.equal(stems[0].extra, stems[1].extra)
