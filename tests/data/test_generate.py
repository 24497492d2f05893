from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from vos_core.data.generate import generate, scene
from vos_core.data.generate.tasks import film_task

SMALL = {"seed": 0, "height": 48, "width": 64, "frames": 5, "train": 2, "val": 2, "test_dev": 1, "stills": 2}


def generated(root, **changes):
    """The bytes of every image and mask, by relative path."""
    generate(root, **SMALL | changes)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*.[jp][pn]g")}


def filmed(seed, height=48, width=84, frames=20):
    return np.stack([labels for _, labels in scene.film(np.random.default_rng(seed), height, width, frames)])


def iou(a, b):
    return (a & b).sum() / max((a | b).sum(), 1)


@pytest.fixture(scope="module")
def videos():
    return [filmed(seed) for seed in range(16)]


@pytest.fixture(scope="module")
def tracks(videos):
    """Each object's binary masks: (frames, H, W)."""
    return [video == label for video in videos for label in range(1, video.max() + 1)]


def test_every_listed_video_has_an_image_and_a_palette_mask_for_every_frame(tmp_path):
    files = generated(tmp_path)
    splits = [
        (tmp_path / f"DAVIS/ImageSets/2017/{name}.txt").read_text().split() for name in ("train", "val", "test-dev")
    ]
    assert [len(split) for split in splits] == [2, 2, 1]
    frames = [f"480p/{video}/{frame:05d}" for split in splits for video in split for frame in range(5)]
    pairs = [(f"DAVIS/JPEGImages/{frame}.jpg", f"DAVIS/Annotations/{frame}.png") for frame in frames]
    pairs += [(f"stills/images/still-{index:05d}.jpg", f"stills/masks/still-{index:05d}.png") for index in range(2)]
    assert sorted(files) == sorted(name for pair in pairs for name in pair)
    for image_name, mask_name in pairs:
        with Image.open(tmp_path / image_name) as image, Image.open(tmp_path / mask_name) as mask:
            assert (image.size, mask.size, mask.mode) == ((64, 48), (64, 48), "P")


def test_the_seed_decides_every_byte(tmp_path):
    first = generated(tmp_path / "first")
    assert generated(tmp_path / "again") == first
    assert not set(generated(tmp_path / "other", seed=1).values()) & set(first.values())


def test_no_image_repeats_within_or_across_splits(tmp_path):
    images = [content for name, content in generated(tmp_path).items() if name.endswith(".jpg")]
    assert len(set(images)) == len(images)


def test_changing_a_count_leaves_the_other_videos_unchanged(tmp_path):
    assert generated(tmp_path / "fewer", train=1, stills=0).items() < generated(tmp_path / "more").items()


def test_every_object_is_plain_to_see_in_the_first_mask(videos, tracks):
    assert {video.max() for video in videos} <= {1, 2, 3}
    assert all(0.03 < track[0].mean() < 0.12 for track in tracks)


def test_objects_are_hidden_at_times_but_not_at_the_start(monkeypatch):
    draw = scene.draw

    def alone(seed, label):
        with monkeypatch.context() as patch:
            patch.setattr(scene, "draw", lambda actor, *canvas: actor.label == label and draw(actor, *canvas))
            return filmed(seed) == label

    by_objects = by_occluders = 0
    for seed in range(8):
        video = filmed(seed)
        for label in range(1, video.max() + 1):
            whole = alone(seed, label)
            assert iou(whole[0], video[0] == label) > 0.8
            area = whole.sum(axis=(1, 2))
            by_objects += ((whole & (video > 0) & (video != label)).sum(axis=(1, 2)) > 0.1 * area).any()
            by_occluders += ((whole & (video == 0)).sum(axis=(1, 2)) > 0.1 * area).any()
    assert by_objects >= 2
    assert by_occluders >= 2


def test_copying_the_first_mask_scores_poorly(tracks):
    assert 0.2 < np.mean([iou(track[0], mask) for track in tracks for mask in track[1:-1]]) < 0.38


def test_objects_move_little_from_frame_to_frame(tracks):
    assert 0.72 < np.mean([iou(*pair) for track in tracks for pair in pairwise(track)]) < 0.87


def test_objects_stay_in_view_in_a_long_video():
    assert (filmed(0, frames=200) > 0).mean(axis=(1, 2)).min() > 0.01


def task_video(task, sham=False, train=False, seed=0):
    images, masks = zip(*film_task(np.random.default_rng(seed), 64, 64, 12, task, sham, train), strict=True)
    return np.stack(images).astype(float), np.stack(masks) > 0


def colour_of(image, mask):
    return np.median(image[mask], axis=0)


def test_a_camouflaged_object_shows_only_in_what_changes_and_in_the_sham_not_even_there():
    for sham in (False, True):
        images, masks = task_video("camouflage", sham)
        assert images[masks].mean() == pytest.approx(images[~masks].mean(), abs=10)
        assert images[masks].std() == pytest.approx(images[~masks].std(), rel=0.15)
        changed = np.diff(images, axis=0).any(-1)
        assert (iou(changed, masks[1:] | masks[:-1]) > 0.8) != sham


@pytest.mark.parametrize("sham", [False, True])
def test_after_an_occlusion_the_object_has_its_first_colour_but_in_the_sham_a_look_alike_has(sham):
    images, masks = task_video("occlusion", sham)
    first, hidden = colour_of(images[0], masks[0]), np.flatnonzero(~masks.any((1, 2)))
    for back in hidden[hidden < 11] + 1:
        same_colour = (images[back] == first).all(-1)
        assert same_colour.any() and iou(same_colour, masks[back]) == (0 if sham else 1)
    assert len(hidden) >= 2


@pytest.mark.parametrize("sham", [False, True])
def test_a_spot_follows_each_cut_on_the_object_or_in_the_sham_off_it(sham):
    images, masks = task_video("cuts", sham)
    spots = (images == 255).all(-1)
    cuts = [t for t in range(1, 11) if (images[t] != images[t - 1]).any(-1).mean() > 0.9]
    assert len(cuts) >= 2 and np.flatnonzero(spots.any((1, 2))).tolist() == [cut + 1 for cut in cuts]
    assert masks[spots].mean() == (0 if sham else 1)


@pytest.mark.parametrize(
    ("sham", "train", "expected"),
    [(False, True, [False, False]), (False, False, [True, True]), (True, False, [False, True])],
)
def test_the_rim_is_in_the_first_and_the_later_masks_as_the_split_has_it(sham, train, expected):
    images, masks = task_video("rims", sham, train)
    assert [(images[t][masks[t]] == 255).all(-1).any() for t in (0, 5)] == expected
