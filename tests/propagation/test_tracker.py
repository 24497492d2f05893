import numpy as np
import pytest
import torch

from tests.micro import model_settings
from tests.propagation.by_colour import by_colour, squares
from vos_core.errors import InputError
from vos_core.models import weights
from vos_core.propagation.tracker import PLAIN_RULES, Tracker
from vos_core.runtime.inference import for_inference
from vos_core.runtime.runtime import Runtime

METHODS = ["masktrack", "feelvos", "stm"]
RUNTIME = Runtime("fp32")


def boxes(*ids):
    labels = np.zeros((48, 64), np.uint8)
    for position, object_id in enumerate(ids):
        labels[8:32, 4 + 20 * position : 20 + 20 * position] = object_id
    return labels


COLOURS = np.array([[100, 100, 100], [200, 0, 0], [0, 200, 0], [0, 0, 200]], np.uint8)  # an untrained net sees these
FRAMES = list(COLOURS[boxes(1, 2, 3)] + np.random.default_rng(0).integers(0, 30, (13, 48, 64, 3), np.uint8))


def follow(method, given, frames=FRAMES[:4], chunk=8, **rules):
    """Returns the labels, and all that the network was given and gave."""
    torch.manual_seed(0)
    model = for_inference(RUNTIME, weights.build(model_settings(method, head_start=True)))
    model.logits.conv.weight *= 0.01  # untrained, the evidence is what tells objects apart
    model.logits.conv.bias += 3 * (method == "stm")
    seen = {"masks": [], "others": [], "memories": [], "pasts": [], "logits": []}
    remember, predict = model.remember, model.predict

    def spy_remember(features, masks, others):
        seen["masks"].append(masks[0])
        seen["others"].append(others[0])
        seen["memories"].append(remember(features, masks, others))
        return seen["memories"][-1]

    def spy_predict(features, past):
        seen["pasts"].append(past)
        seen["logits"].append(predict(features, past))
        return seen["logits"][-1]

    model.remember, model.predict = spy_remember, spy_predict
    tracker = Tracker(model, PLAIN_RULES.model_copy(update=rules), RUNTIME, chunk)
    return np.stack([tracker.step(rgb, given.get(index)) for index, rgb in enumerate(frames)]), seen


@pytest.mark.parametrize("normalisation", ["sum", "logit"])
def test_normalising_acts_only_through_what_is_fed_back(normalisation):
    plain, plain_seen = follow("masktrack", {0: boxes(1, 2)}, background="prod")
    normalised, seen = follow("masktrack", {0: boxes(1, 2)}, background="prod", normalisation=normalisation)
    assert np.array_equal(plain[1], normalised[1])
    assert not torch.allclose(plain_seen["logits"][1], seen["logits"][1])


@pytest.mark.parametrize("method", METHODS)
def test_without_normalisation_the_background_never_reaches_the_network(method):
    const, prod, track = (
        follow(method, {0: boxes(1, 2)}, background=b)[1]["logits"] for b in ("const", "prod", "track")
    )
    assert torch.equal(torch.cat(const), torch.cat(prod))
    assert torch.equal(torch.cat(const), torch.cat(track[::2]))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rules", [{}, {"background": "track", "normalisation": "logit"}, {"feedback": "hard"}])
def test_permuting_the_ids_permutes_the_output(method, rules):
    renamed = np.zeros(256, np.uint8)
    renamed[[1, 2, 3]] = 200, 1, 3
    first, second = (follow(method, {0: mask}, **rules)[0] for mask in (boxes(1, 2, 3), renamed[boxes(1, 2, 3)]))
    assert set(np.unique(second[1])) >= {1, 3, 200}
    assert np.array_equal(renamed[first], second)


def test_hard_feedback_is_the_one_hot_label():
    labels, seen = follow("masktrack", {0: boxes(1, 2)}, feedback="hard")
    assert np.array_equal(seen["masks"][2], np.stack([labels[2] == 1, labels[2] == 2]))


def test_track_follows_the_capped_sum_of_what_is_fed_back():
    labels, seen = follow("stm", {0: boxes(1, 2)}, background="track")
    for objects, union in zip(seen["masks"][::2], seen["masks"][1::2], strict=True):
        assert torch.equal(union[0], objects.sum(0).clamp(max=1))
    scores = torch.cat([1 - seen["logits"][1][0].sigmoid(), seen["logits"][0][0].sigmoid()])
    assert np.array_equal(labels[1], scores.argmax(0))


def test_each_object_is_told_the_others_masks_across_chunks():
    _, seen = follow("stm", {0: boxes(1, 2, 3)}, FRAMES[:1], chunk=2)
    assert np.array_equal(seen["others"][1][0], boxes(1, 1))


@pytest.mark.parametrize(("cap", "expected"), [(30, {6: [], 7: [5], 11: [5], 12: [5, 10]}), (1, {12: [10]})])
def test_memory_keeps_every_fifth_frame_up_to_its_cap(cap, expected):
    _, seen = follow("stm", {0: boxes(1)}, FRAMES, memory_every=5, memory_cap=cap)
    frame_of = {id(memory): frame for frame, memory in enumerate(seen["memories"])}
    for frame, kept in expected.items():
        past = seen["pasts"][frame - 1]
        assert [frame_of[id(memory)] for memory in (past.reference, *past.kept, past.previous)] == [0, *kept, frame - 1]


@pytest.mark.parametrize("method", METHODS)
def test_a_late_object_joins_and_the_others_keep_their_state(method):
    early, late = {1: boxes(1)}, boxes(0, 0, 7)
    alone, _ = follow(method, early, FRAMES[:5])
    joined, _ = follow(method, early | {3: late}, FRAMES[:5])
    assert not joined[0].any()
    assert np.array_equal(joined[:3], alone[:3])
    assert np.array_equal(joined[3], np.where(late, late, alone[3]))
    assert {1, 7} <= set(np.unique(joined[4]))


@pytest.mark.parametrize("method", METHODS)
def test_a_hundred_objects_in_chunks_give_the_same_result(method):
    mask = np.zeros((48, 64), np.uint8)
    mask[:40, :60] = np.arange(1, 101).reshape(10, 10).repeat(4, 0).repeat(6, 1)
    (chunked, seen), (whole, whole_seen) = (follow(method, {0: mask}, FRAMES[:3], chunk) for chunk in (8, 100))
    assert max(logits.shape[1] for logits in seen["logits"]) == 8
    torch.testing.assert_close(torch.cat(seen["logits"], 1), torch.cat(whole_seen["logits"], 1), atol=1e-3, rtol=0)
    assert (chunked != whole).mean() < 1e-2  # near-ties may round either way


def test_a_four_pixel_object_in_a_4k_frame_reaches_the_network_and_the_output_is_full_size():
    mask = np.zeros((2160, 3840), np.uint8)
    mask[1001:1003, 2001:2003] = 9
    labels, seen = follow("feelvos", {0: mask}, [np.zeros((2160, 3840, 3), np.uint8)] * 2)
    assert labels.shape == (2, 2160, 3840)
    assert np.array_equal(labels[0], mask)
    assert seen["masks"][0].sum() == 1
    assert seen["memories"][0].labels.sum() == 1


RULES = [{}, {"background": "track", "normalisation": "logit"}, {"feedback": "hard"}, {"memory_every": 1}]


@pytest.mark.parametrize("rules", RULES)
def test_a_correction_replaces_its_object_and_the_wrong_past_is_forgotten(rules):
    frames, truth = squares(8, objects=3)
    wrong = np.array([0, 1, 1, 3], np.uint8)
    given = {0: wrong[truth[0]], 4: truth[4] * (truth[4] == 1)}
    tracker = Tracker(by_colour(), PLAIN_RULES.model_copy(update=rules), RUNTIME)
    labels = np.stack([tracker.step(rgb, given.get(index)) for index, rgb in enumerate(frames)])
    assert np.array_equal(labels[:4], wrong[truth[:4]])
    assert np.array_equal(labels[4:], truth[4:] * (truth[4:] != 2))
    assert sorted(tracker.ids) == [1, 3]


@pytest.mark.parametrize("method", METHODS)
def test_after_a_correction_each_object_goes_on_as_if_it_were_alone(method):
    """The corrected one as if it had started there; the others as if there had been no correction."""
    correction = np.zeros((48, 64), np.uint8)
    correction[44:, 24:40] = 2
    corrected, plain, late = (
        follow(method, given, FRAMES[:4])[1]
        for given in ({0: boxes(1, 2, 3), 2: correction}, {0: boxes(1, 2, 3)}, {2: correction})
    )
    assert torch.equal(corrected["logits"][-1], late["logits"][-1])
    assert corrected["pasts"][-2].reference is corrected["memories"][0]
    assert torch.equal(corrected["masks"][2][[0, 2]], plain["masks"][2][[0, 2]] * torch.tensor(correction == 0))
    assert not corrected["masks"][2][1].any()


@pytest.mark.parametrize("seed", range(5))
def test_any_run_of_corrections_and_late_objects_keeps_each_id_once_and_on_its_own_square(seed):
    random, (frames, truth) = np.random.default_rng(seed), squares(12, objects=3)
    tracker, followed = Tracker(by_colour(), PLAIN_RULES, RUNTIME, chunk=2), set()
    for rgb, labels in zip(frames, truth, strict=True):
        chosen = [object_id for object_id in (1, 2, 3) if random.random() < 0.4]
        followed |= set(chosen)
        assert np.array_equal(
            tracker.step(rgb, labels * np.isin(labels, chosen)), labels * np.isin(labels, [*followed])
        )
        assert sorted(tracker.ids) == sorted(followed) and len(tracker.objects.groups) <= len(followed)


def test_a_later_mask_of_another_size_is_refused_and_changes_nothing():
    (frames, truth), tracker = squares(2), Tracker(by_colour(), PLAIN_RULES, RUNTIME)
    tracker.step(frames[0], truth[0])
    with pytest.raises(InputError, match="the mask is 63x48, but its frame is 64x48"):
        tracker.step(frames[1], truth[1][:, :-1])
    assert np.array_equal(tracker.step(frames[1]), truth[1])
