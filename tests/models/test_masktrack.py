import pytest
import torch

from tests.micro import model_settings
from vos_core.models import weights
from vos_core.models.colour_maps import colour_bins, colour_map
from vos_core.propagation.frame_loop import FrameLoop

RED, GREEN, BLUE = torch.eye(3)


def stripes(*colours):
    """An image of upright stripes, 16 pixels wide."""
    return torch.stack(colours, 1).repeat_interleave(16, 1)[None, :, None].expand(-1, -1, 32, -1)


def first_stripe(strength=1.0):
    return stripes(strength * RED, 0 * RED, 0 * RED)[:, :1]


def test_a_colour_map_tells_the_objects_colours_from_the_others_and_from_new_ones():
    past, now = stripes(RED, GREEN, GREEN), stripes(GREEN, BLUE, RED)
    found = colour_map(colour_bins(now), colour_bins(past), first_stripe())
    assert found[0, 0, 0, ::4].tolist() == pytest.approx([-1, 0, 1], abs=0.01)


def test_what_is_left_of_a_lost_objects_mask_gives_it_no_colour():
    bins = colour_bins(stripes(RED, GREEN, GREEN))
    assert colour_map(bins, bins, first_stripe(1e-4)).max() < -0.9


def stem_inputs_and_logits(past, now, **options):
    model, seen = weights.build(model_settings("masktrack", options=options, head_start=True)), []
    model.encoder.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    torch.nn.init.zeros_(model.logits.conv.weight)
    torch.nn.init.zeros_(model.logits.conv.bias)
    loop = FrameLoop(model)
    loop.remember(model.encode(past), first_stripe(), 0 * first_stripe())
    logits = loop.segment(model.encode(now))
    return seen[0][0, :, 0, 8::16], logits[0, 0, 0, 8::16]  # at the middle of each stripe


def test_the_difference_shows_what_changed_and_the_scale_spares_it():
    past, now = stripes(RED, GREEN, GREEN), stripes(RED, BLUE, GREEN)
    inputs, _ = stem_inputs_and_logits(past, now, previous_image="difference", cue_scale=0.5)
    assert (inputs[4:7] > 1).tolist() == [[False] * 3, [False, True, False], [False, True, False]]
    assert inputs[10].tolist() == [0.5, 0, 0]  # the reference's mask


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [4, -4, -4]), ({"gain": 1}, [1, -1, -1]), ({"gain": 3, "colour_maps": True}, [-1, -3, 1])],
)
def test_the_head_starts_logits_are_the_mean_evidence_times_the_gain(options, expected):
    _, logits = stem_inputs_and_logits(stripes(RED, GREEN, GREEN), stripes(GREEN, GREEN, RED), **options)
    assert logits.tolist() == pytest.approx(expected, abs=0.02)
