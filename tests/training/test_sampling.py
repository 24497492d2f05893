from functools import partial
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates

from tests.micro import write_data
from vos_core.data.layouts import open_split
from vos_core.data.masks import objects_in
from vos_core.data.packed import LabelledVideo, open_packed, pack
from vos_core.data.source import Source
from vos_core.errors import InputError
from vos_core.runtime.runtime import Runtime
from vos_core.training.batches import prepare
from vos_core.training.bptt import sample_sequence
from vos_core.training.clips import NO_OBJECT, Clip, ClipSize
from vos_core.training.finetune import sample_first_frame
from vos_core.training.mask_noise import with_mask_noise
from vos_core.training.offline import sample_clip
from vos_core.training.pasting import with_pasting
from vos_core.training.pretrain import sample_still
from vos_core.training.training_set import Part, TrainingSet
from vos_core.training.warps import GRID, random_crop, random_spline

RUNTIME = Runtime("fp32")
SHORT, LONG = ClipSize(32), ClipSize(32, frames=5, objects=3)


def video(length=10, shown=range(10), side=20, second_shown=()):
    """Red marks object 7, blue object 9 beside it, and green counts the frames."""
    frames = np.zeros((length, 48, 80, 4), np.uint8)
    frames[..., 1] = np.arange(length)[:, None, None]
    frames[list(shown), 10 : 10 + side, 50 : 50 + side, ::3] = 255, 7
    frames[list(second_shown), 10:30, 36:46, 2:] = 255, 9
    return LabelledVideo("v", [objects_in(frame[..., 3]) for frame in frames], frames.__getitem__)


def clips(sampler, count=200, progress=0):
    return [sampler(np.random.default_rng(seed), progress) for seed in range(count)]


def render(drawn, runtime=RUNTIME):
    return prepare(drawn, 32, runtime)()


def times(clip):
    return [int(frame[0, 0, 1]) for frame in clip.frames]


def stills(one, size=SHORT):
    return partial(sample_still, TrainingSet([Part([one])]), size)


def offline(one, size=SHORT, max_gap=1, curriculum=(1,), **options):
    return partial(sample_clip, TrainingSet([Part([one], 1, max_gap)], size.frames - 1, curriculum), size, **options)


def bptt(one, size=SHORT, max_gap=1, curriculum=(1,), **options):
    return partial(sample_sequence, TrainingSet([Part([one], 1, max_gap)], size.frames, curriculum), size, **options)


def finetune(one, size=SHORT, **options):
    return partial(sample_first_frame, [(one, 7)], size, **options)


SAMPLERS = {
    "offline": offline,
    "bptt": bptt,
    "distant": partial(bptt, distant_reference=True),
    "bent": partial(finetune, bend=True),
    "finetune": finetune,
}


def test_an_unzoomed_crop_is_the_frames_own_pixels():
    frame = np.random.default_rng(0).integers(0, 200, (32, 32, 4), np.uint8)
    grid = random_crop(np.random.default_rng(0), frame[..., 3] > 0, 32, zoom=1, flip=False)
    larger = Clip([np.zeros((64, 48, 4), np.uint8)], [grid], [1])  # pads the first
    batch = render([Clip([frame], [grid], [5]), larger])
    np.testing.assert_allclose(batch.images[0, 0].permute(1, 2, 0) * 255, frame[..., :3], atol=0.01)
    assert np.array_equal(batch.masks[0, 0, 0], frame[..., 3] == 5)


@pytest.mark.parametrize("tuned", [True, False])
def test_a_crop_is_its_warp_of_the_whole_frame_with_black_beyond_it(tuned):
    rng = np.random.default_rng(0)
    frame, steps = rng.integers(0, 256, (48, 80, 4), np.uint8), np.linspace(0, 31, GRID)
    corners, sides = rng.uniform(-60, 90, (60, 2)), rng.uniform(0.5, 2, 60)
    grids = [
        corner + side * np.stack(np.meshgrid(steps, steps), -1) for corner, side in zip(corners, sides, strict=True)
    ]
    images = render([Clip([frame], [grid], [1]) for grid in grids], Runtime("fp32", tuned)).images[0]
    for image, corner, side in zip(images, corners, sides, strict=True):
        points = corner[::-1, None, None] + side * np.mgrid[:32, :32] - 0.5
        expected = map_coordinates(frame[..., 0] / 255, points, order=1, mode="grid-constant")
        np.testing.assert_allclose(image[0], expected, atol=1e-3)


@pytest.mark.parametrize("stage", SAMPLERS)
def test_masks_stay_on_their_objects(stage):
    batch = render(clips(SAMPLERS[stage](video()), 30))
    assert batch.masks[0].flatten(1).any(1).all()
    assert (batch.images[:, :, :1] - batch.masks).abs().max() <= 0.76  # a blurred corner, at most
    assert (batch.images[:, :, :1] - batch.masks).abs().mean() < 0.02


@pytest.mark.parametrize("stage", SAMPLERS)
def test_a_four_pixel_object_is_found_in_one_draw(stage):
    batch = render(clips(SAMPLERS[stage](video(side=2)), 30))
    assert batch.masks[0].flatten(1).any(1).all()


def test_an_offline_clip_has_a_reference_that_shows_the_object_and_a_gap_of_one_to_three():
    drawn = [times(clip) for clip in clips(offline(video(shown=[2, 3, 8]), max_gap=3))]
    assert {reference for reference, _, _ in drawn} == {2, 3, 8}
    assert {current - previous for _, previous, current in drawn} == {1, 2, 3}


@pytest.mark.parametrize("frames", [3, 5])
def test_consecutive_frames_are_every_forward_run_with_gaps_of_one_to_three(frames):
    one, size = video(frames + 2, range(frames + 2)), ClipSize(32, frames)
    assert {tuple(times(c)) for c in clips(bptt(one, size, 3), 1500)} == set(combinations(range(frames + 2), frames))
    runs = {run for run in combinations(range(frames + 2), frames - 1) if np.diff(run).max() <= 3}
    assert {tuple(times(clip)[1:]) for clip in clips(offline(one, size, 3), 1500)} == runs


def test_a_distant_reference_is_one_more_frame_from_anywhere_that_shows_the_object():
    one = video(shown=[2, 3, 9])
    plain, distant = ([times(c) for c in clips(bptt(one, distant_reference=option))] for option in (False, True))
    assert [clip[1:] for clip in distant] == plain
    assert {clip[0] for clip in distant} == {2, 3, 9}


@pytest.mark.parametrize(("length", "expected"), [(2, [0, 1, 0, 1, 0]), (4, [0, 1, 2, 3, 2])])
def test_a_video_shorter_than_the_clip_is_played_forwards_and_backwards(length, expected):
    one = video(length, range(length))
    assert all(times(clip) == expected for clip in clips(bptt(one, LONG, 3), 10))
    assert all(times(clip)[1:] == expected[:4] for clip in clips(offline(one, LONG, 3), 10))


def test_a_single_frame_is_no_video():
    with pytest.raises(InputError, match="clip of 3 labelled frames"):
        bptt(video(1, [0]))


@pytest.mark.parametrize("stage", [offline, bptt])
def test_the_factors_of_a_gap_curriculum_take_equal_shares_of_the_stage(stage):
    sampler = stage(video(40, range(40)), max_gap=2, curriculum=[0.1, 3, 1.5])
    for progress, widest in {0: 1, 0.33: 1, 0.34: 6, 0.66: 6, 0.67: 3, 0.999: 3}.items():
        gaps = {np.diff(times(clip))[-1] for clip in clips(sampler, 60, progress)}
        assert gaps == set(range(1, widest + 1))


@pytest.mark.parametrize("stage", SAMPLERS)
def test_further_objects_are_followed_if_the_reference_shows_them_and_are_otherwise_empty(stage):
    sampler = with_mask_noise(SAMPLERS[stage](video(second_shown=[0, 1, 2, 3, 5, 7]), LONG), 32, 1)
    batch = render(drawn := clips(sampler, 60))
    assert batch.masks.shape == (5 + (stage == "distant"), 60, 3, 32, 32)
    assert set(batch.present[0].sum(1).tolist()) == {1, 2}
    for index, clip in enumerate(drawn):
        first, second, third = clip.object_ids
        colours = {7: batch.images[:, index, 0], 9: batch.images[:, index, 2]}
        assert third == NO_OBJECT and (colours[first] - batch.masks[:, index, 0]).abs().mean() < 0.05
        if batch.present[0, index, 1]:
            assert second != first and (colours[second] - batch.masks[:, index, 1]).abs().mean() < 0.05
        else:
            assert colours[16 - first][0].max() < 0.99  # no whole pixel of the other object is in the reference
    assert batch.masks[0][batch.present[0]].flatten(1).any(1).all()
    assert not batch.masks[~batch.present].any() and not batch.given_masks[~batch.present].any()


def test_an_object_that_the_warp_loses_from_the_reference_is_not_followed_later():
    one = video(second_shown=range(1, 10))
    grid = np.stack(np.meshgrid(np.linspace(30, 62, GRID), np.linspace(5, 37, GRID)), -1)
    batch = render([Clip([one.read(t) for t in times], [grid] * 3, [7, 9]) for times in ((0, 1, 2), (1, 2, 3))])
    assert batch.present[2].tolist() == batch.masks[2].flatten(2).any(2).tolist() == [[True, False], [True, True]]


def test_a_weight_is_per_annotated_frame():
    heavy, rng = video(), np.random.default_rng(0)
    training_set = TrainingSet([Part([heavy], weight=5), Part([video(), video(), video()], weight=1)])
    assert np.mean([training_set.draw(rng).video is heavy for _ in range(4000)]) == pytest.approx(5 / 8, abs=0.03)


@pytest.mark.parametrize("sampler", [SAMPLERS["finetune"], SAMPLERS["bent"], stills])
def test_a_clip_from_one_image_warps_each_frame_on_its_own(sampler):
    masks = render([clip._replace(pasted=None) for clip in clips(sampler(video(), LONG), 20)]).masks
    assert (masks[1:-1] != masks[2:]).flatten(2).any(2).float().mean(1).min() > 0.9


@pytest.mark.parametrize(("stage", "is_straight"), [("finetune", True), ("bent", False)])
def test_only_bent_fine_tuning_curves_straight_lines(stage, is_straight):
    curvatures = [np.abs(np.diff(clip.grids[2], 2, axis=0)).max() for clip in clips(SAMPLERS[stage](video()), 10)]
    assert [curvature < 1e-6 for curvature in curvatures] == [is_straight] * 10


def test_a_distorted_mask_is_near_the_next_frames_mask_of_its_object_but_not_it():
    one = video(shown=range(0, 10, 2), second_shown=range(10))
    batch = render(clips(offline(one, LONG, distort_masks=True), 30))
    given, following = batch.given_masks[1:-1], batch.masks[2:]
    assert 0.6 < (given * following).sum() / torch.maximum(given, following).sum() < 0.95
    assert torch.equal(batch.given_masks[0], batch.masks[0])


@pytest.mark.parametrize("tuned", [True, False])
@pytest.mark.parametrize("size", [SHORT, LONG])
def test_mask_noise_adds_blobs_and_holes_to_the_previous_masks_and_touches_nothing_else(tuned, size):
    sampler, runtime = offline(video(), size), Runtime("fp32", tuned)
    clean, wrong = render(clips(sampler, 60), runtime), []
    for strength in (1, 3):
        noisy = render(clips(with_mask_noise(sampler, 32, strength), 60), runtime)
        assert torch.equal(noisy.images, clean.images) and torch.equal(noisy.masks, clean.masks)
        assert torch.equal(noisy.given_masks[0], clean.masks[0])
        wrong.append(((noisy.given_masks > 0.5).float() - clean.masks)[1:-1, :, 0])
    assert all(frame.unique().tolist() == [-1, 0, 1] for frame in wrong[1])
    assert 0 < wrong[0].abs().mean() < wrong[1].abs().mean() < 0.2


def test_a_pasted_object_hides_the_target():
    drawn = clips(stills(video()), 40)
    batch, unpasted = render(drawn), render([clip._replace(pasted=None) for clip in drawn])
    assert torch.equal(batch.masks, unpasted.masks * (1 - batch.unfollowed))
    assert 0.5 < batch.masks.sum() / unpasted.masks.sum() < 1


@pytest.mark.parametrize("sampler", SAMPLERS.values(), ids=SAMPLERS)
def test_mixed_clips_still_have_their_own_object_as_the_target(sampler):
    """A clip's object is red, and that of the clip drawn next is blue."""
    red, blue = video(), video()
    for position in range(10):
        blue.read(position)[..., :3] = blue.read(position)[..., 2::-1].copy()

    def red_then_blue():
        samplers = iter([sampler(red), sampler(blue)])
        return with_pasting(lambda *arguments: next(samplers)(*arguments), 32, 0.5)

    drawn = [red_then_blue()(np.random.default_rng(seed), 0) for seed in range(60)]
    batch = render(drawn)
    is_red = batch.images[:, :, :1] > 0.5
    assert (is_red != batch.masks.bool()).float().mean() < 0.01 < batch.masks.mean()
    shows_blue = batch.images[:, :, 2].amax((0, 2, 3)) > 0.5
    on_top = torch.tensor([clip.object_ids[0] != 7 for clip in drawn])
    assert 5 < (shows_blue & on_top).sum() < 25 and 5 < (shows_blue & ~on_top).sum() < 25


def test_with_two_objects_the_pasted_one_is_followed_too():
    one, two = (render(clips(stills(video(), ClipSize(32, 4, objects)), 40)) for objects in (1, 2))
    in_reference = one.unfollowed[0].flatten(1).any(1)
    assert in_reference.any() and torch.equal(two.present[0, :, 1], in_reference)
    assert torch.equal(two.masks[:, in_reference], torch.cat([one.masks, one.unfollowed], 2)[:, in_reference])


def test_the_spline_moves_its_five_points_by_the_drawn_amounts():
    centre, size = np.array([30.0, 20]), np.array([10.0, 40])
    points = centre + size * np.array([[-0.5, -0.5], [0.5, -0.5], [-0.5, 0.5], [0.5, 0.5], [0, 0]])
    moved = random_spline(np.random.default_rng(3), points, (centre, size))
    np.testing.assert_allclose(moved - points, size * np.random.default_rng(3).uniform(-0.1, 0.1, (5, 2)), atol=1e-8)


def test_stored_and_streamed_frames_are_the_same(tmp_path):
    videos = open_split(Source(root=write_data(tmp_path)["davis"], layout="davis2017"), "train")
    for name, budget in (("stored", 1e9), ("streamed", 0)):
        pack(videos, 32, tmp_path / name, budget_bytes=budget, workers=2, progress=lambda done: None)
    assert (tmp_path / "streamed/frames.u8").stat().st_size == 0 < (tmp_path / "stored/frames.u8").stat().st_size
    for stored, streamed in zip(
        *(open_packed(tmp_path / n, lambda: videos) for n in ("stored", "streamed")), strict=True
    ):
        assert stored.objects == streamed.objects
        assert all(np.array_equal(stored.read(t), streamed.read(t)) for t in range(5))
