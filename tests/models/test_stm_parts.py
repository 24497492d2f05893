"""The parts that STM takes from later work."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from tests.micro import OPTIONS, model_settings
from tests.models.test_networks import inputs, predict
from vos_core.errors import InputError
from vos_core.models import weights
from vos_core.models.memory_reads import DotProduct
from vos_core.models.method import Past
from vos_core.models.sensory_memory import ConvGru
from vos_core.models.stm import Stm, soft_aggregation
from vos_core.models.stm_parts import with_positions
from vos_core.propagation.frame_loop import FrameLoop
from vos_core.study.recipe import Network

head_starts = pytest.mark.parametrize("head_start", [False, True])
memory_encoders = pytest.mark.parametrize("memory_encoder", ["full", "light"])


def stm(head_start=False, **options):
    torch.manual_seed(0)
    return weights.build(model_settings("stm", options=options, head_start=head_start)).eval()


def last_logits(model, images, masks):
    """Follow the objects from their masks in the first image."""
    loop = FrameLoop(model)
    loop.remember(model.encode_for_memory(images[0]), masks, 0 * masks)
    for image in images[1:]:
        logits = loop.segment(features := model.encode(image))
        loop.remember(features, logits.sigmoid(), 0 * masks)
    return logits


@pytest.mark.parametrize("change", [{"affinity": "l2"}, {"top_k": 2}, {"joint_objects": True}])
@head_starts
def test_a_part_without_weights_changes_the_logits(change, head_start):
    plain, changed = stm(head_start), stm(head_start, **change)
    torch.testing.assert_close(changed.state_dict(), plain.state_dict(), atol=0, rtol=0)
    assert (predict(changed, *inputs()) - predict(plain, *inputs())).abs().max() > 1e-3


@head_starts
@memory_encoders
@pytest.mark.parametrize("shared_keys", [True, False, None])
def test_shared_keys_are_the_querys_and_other_keys_learn_to_follow_the_mask(head_start, memory_encoder, shared_keys):
    model, (images, masks) = stm(head_start, memory_encoder=memory_encoder, shared_keys=shared_keys), inputs()
    predict(model, images, masks).square().mean().backward()
    torch.optim.Adam(model.parameters()).step()
    keys = model.remember(model.encode_for_memory(images[0]), masks[0], 0 * masks[0]).keys
    if shared_keys or (shared_keys is None and (head_start or memory_encoder == "light")):
        assert torch.equal(keys, model.encode(images[0]).query.key[:, None])
    else:
        assert keys.shape[1] == 3 and not torch.equal(keys[:, 0], keys[:, 1])
        assert model.memory_key.weight.grad.any()


@memory_encoders
@pytest.mark.parametrize("others", [{}, {"affinity": "l2", "top_k": 5, "sensory": 8, "joint_objects": True}])
def test_object_keys_under_the_head_start_track_before_any_training(memory_encoder, others):
    model = stm(True, memory_encoder=memory_encoder, shared_keys=False, key=32, **others)
    masks = F.pad(torch.ones(1, 1, 32, 32), (16, 48, 16, 16))
    moved = masks.roll(32, dims=3)
    images = [torch.cat([mask, 0 * mask, 1 - mask], dim=1) for mask in (masks, moved)]  # red on blue
    found = last_logits(model, images, masks) > 0
    assert (found * moved).sum() / (found + moved).clamp(max=1).sum() > 0.6


def test_on_one_pixel_the_conv_gru_follows_the_formula():
    torch.manual_seed(0)
    gru, x, h = ConvGru(3, 2), torch.randn(3), torch.randn(2)

    def linear(conv, *vectors):
        return conv.weight[:, :, 1, 1] @ torch.cat(vectors) + conv.bias

    z, r = linear(gru.gates, x, h).sigmoid().split(2)
    expected = (1 - z) * h + z * linear(gru.candidate, x, r * h).tanh()
    torch.testing.assert_close(gru(x.view(1, 3, 1, 1), h.view(1, 2, 1, 1)).flatten(), expected)


@head_starts
@pytest.mark.parametrize("sensory", [0, 8])
def test_only_a_sensory_memory_recalls_a_frame_that_has_left_the_memory(head_start, sensory):
    model, (images, masks) = stm(head_start, sensory=sensory), inputs()
    loop, forgotten = FrameLoop(model), images[1].clone().requires_grad_()
    for image in (images[0], forgotten, images[1]):
        loop.remember(model.encode_for_memory(image), masks[0], 0 * masks[0])
    loop.segment(model.encode(images[2])).square().sum().backward()
    assert (forgotten.grad is not None and bool(forgotten.grad.any())) == bool(sensory)


@head_starts
def test_every_weight_of_the_sensory_memory_learns_from_two_predictions(head_start):
    model, (images, masks) = stm(head_start, sensory=8), inputs()
    (before := last_logits(model, images, masks[0])).square().sum().backward()
    assert all(parameter.grad.any() for parameter in model.sensory_memory.parameters())
    nn.init.normal_(model.sensory_memory.from_decoder.weight)
    assert (last_logits(model, images, masks[0]) - before).abs().max() > 1e-3


def test_segmenting_leaves_the_state_that_it_was_given():
    model, (images, masks) = stm(sensory=8), inputs()
    memory = model.remember(features := model.encode(images[0]), masks[0], 0 * masks[0])
    _, after = model.segment(features, Past(memory, memory, (), before := model.update_state(None, memory)))
    assert (list(before), list(after)) == (["hidden"], ["hidden", "decoded"])


@pytest.mark.parametrize("objects", [1, 2, 5])
def test_soft_aggregation_gives_each_object_its_share_of_the_odds(objects):
    logits = 3 * torch.randn(2, objects, 4, 4, generator=torch.Generator().manual_seed(objects))
    p = logits.double().sigmoid()
    p = torch.cat([(1 - p).prod(1, keepdim=True), p], dim=1)
    odds = p / (1 - p)
    expected = (odds / odds.sum(1, keepdim=True))[:, 1:].logit()
    torch.testing.assert_close(soft_aggregation(logits), expected.float(), atol=1e-4, rtol=1e-4)


def test_soft_aggregation_corrects_even_a_sure_mistake():
    logits = torch.tensor([[200.0, -200, 200], [-200, -200, 200]]).view(1, 2, 1, 3).requires_grad_()
    wrong = (logits < 0).float()
    F.binary_cross_entropy_with_logits(soft_aggregation(logits), wrong).backward()
    assert logits.grad.isfinite().all() and (logits.grad * logits)[..., :2].min() > 0


def test_joint_objects_share_each_pixel():
    model, (images, masks) = stm(True, joint_objects=True), inputs()
    assert model.joint_objects is True and stm().joint_objects is False
    assert predict(stm(True), images, 0 * masks + 1).sigmoid().sum(1).min() > 2
    assert predict(model, images, 0 * masks + 1).sigmoid().sum(1).max() < 1.0001


def test_an_empty_object_that_fills_up_a_clip_does_not_compete():
    model, (images, masks) = stm(joint_objects=True), inputs()
    masks[:, :, 2] = masks[1, :, 1] = 0  # the second is only hidden in the previous frame
    expected = soft_aggregation(predict(stm(), images, masks[:, :, :2]))
    torch.testing.assert_close(predict(model, images, masks)[:, :2], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("sensory", [0, 8])
def test_a_subclass_inherits_the_settings_and_may_replace_parts(sensory):
    class Mine(Stm):
        def predict(self, features, past):
            return 0 * super().predict(features, past) + self.key

    model = Mine(Network(**model_settings("stm")["network"]), "M+I+Ref", **OPTIONS["stm"], sensory=sensory)
    images, masks = inputs()
    assert last_logits(model, images, masks[0]).unique().tolist() == [8]
    model.memory_encoder = replacement = nn.Identity()
    assert model.memory_encoder is replacement is dict(model.named_children())["memory_encoder"]


def test_positions_in_the_keys_lower_the_affinity_as_a_gaussian_does():
    rows = with_positions(torch.zeros(1, 1, 12, 30, 40), sigma=2).flatten(-2).mT
    scores = DotProduct().affinity(rows, rows)[0, 0, 10 * 40 + 20].view(30, 40)
    lost = scores[10, 20] - scores
    assert lost[13, 24].item() == pytest.approx(5**2 / (2 * 2**2), rel=0.02)
    assert (lost[10, 20:].diff() > 0).all()


def test_locality_changes_the_read_of_the_previous_frame_but_not_of_the_reference():
    found = []
    for locality in (0, 4):
        model = stm(True, reads="separate", locality=locality)
        model.logits.register_forward_pre_hook(lambda _, arguments: found.append(arguments[1]))
        predict(model, *inputs())
    (reference, previous), (local_reference, local_previous) = (evidence.unbind(2) for evidence in found)
    assert torch.equal(reference, local_reference) and not torch.allclose(previous, local_previous, atol=0.01)
    with pytest.raises(InputError, match="reads to separate"):
        stm(True, reads="joint", locality=4)


def test_context_convs_are_trained():
    model = stm(True, context_rates=[1, 2])
    predict(model, *inputs()).square().mean().backward()
    assert [block[0].weight.grad.any().item() for block in model.context] == [True, True]
