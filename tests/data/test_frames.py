import struct
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from tests.data.builders import boxes, refusal, save
from vos_core.data.frames import OverlayWriter, overlay, read_image, stream_frames
from vos_core.data.masks import VOID


def film(path, frames, height=48, width=64, fps=25.0):
    """A video that is white in its top left corner and brightens elsewhere."""
    with OverlayWriter(path, fps) as writer:
        for index in range(frames):
            rgb = np.full((height, width, 3), (10 * index % 200, 0, 0), np.uint8)
            rgb[:16, :16] = 255
            writer.write(rgb, np.zeros((height, width), np.uint8))
    return path


def test_a_video_file_streams_every_frame_in_rgb(tmp_path):
    stream = stream_frames(film(tmp_path / "my é&%d#/clip: 50%.mp4", 12, fps=30000 / 1001))
    assert stream.count == 12 and stream.fps == pytest.approx(29.97, abs=0.01)
    assert [name for name, _ in stream] == [f"{index:05d}" for index in range(12)]
    assert np.allclose([rgb[40, 40] for _, rgb in stream], [(10 * index, 0, 0) for index in range(12)], atol=8)


def test_portrait_phone_video_is_turned_upright(tmp_path):
    path = film(tmp_path / "phone.mp4", 3)
    content = bytearray(path.read_bytes())
    matrix = content.index(b"tkhd") + 44  # the track's display matrix: a quarter turn clockwise, as phones write it
    content[matrix : matrix + 36] = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    path.write_bytes(content)
    _, rgb = next(iter(stream_frames(path)))
    assert rgb.shape == (64, 48, 3) and rgb[4, -4].min() > 200 and rgb[4, 4].max() < 50


def test_ten_times_the_frames_take_the_same_memory(tmp_path):
    def peak(path):
        tracemalloc.start()
        for _ in stream_frames(path):
            pass
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    short, long = (film(tmp_path / f"{frames}.mp4", frames, 120, 160) for frames in (20, 200))
    assert peak(long) < 1.2 * peak(short)


def test_a_folder_streams_in_natural_order_with_its_names(tmp_path):
    for name in ("10.jpg", "2.JPG", "1.png"):
        save(tmp_path / name, boxes(1))
    (tmp_path / "._1.png").write_text("junk")
    assert [(name, rgb.shape) for name, rgb in stream_frames(tmp_path)] == [(n, (24, 40, 3)) for n in ("1", "2", "10")]
    save(tmp_path / "11.jpg", boxes(1).T)
    assert "11.jpg: is 24x40, but the first frame is 40x24" in refusal(list, stream_frames(tmp_path))


def test_what_is_no_video_is_refused(tmp_path):
    (tmp_path / "page.mp4").write_text("<html>")
    assert "holds no images" in refusal(stream_frames, tmp_path)
    assert "no such file" in refusal(stream_frames, tmp_path / "absent.mp4")
    assert "not a video" in refusal(stream_frames, tmp_path / "page.mp4")
    assert "is one image" in refusal(stream_frames, save(tmp_path / "1.jpg", boxes(1)))


def test_a_photo_is_turned_as_its_exif_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert read_image(save(tmp_path / "photo.jpg", boxes(1), exif=exif)).shape == (40, 24, 3)


def test_16_bit_grey_frames_keep_their_brightness(tmp_path):
    assert (read_image(save(tmp_path / "deep.png", np.full((4, 4), 100 * 257, np.uint16))) == 100).all()


def test_odd_sizes_are_padded_not_cropped(tmp_path):
    assert [rgb.shape for _, rgb in stream_frames(film(tmp_path / "odd.mp4", 2, 33, 47))] == [(34, 48, 3)] * 2


def test_a_failed_overlay_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), OverlayWriter(tmp_path / "out.mp4", 24) as writer:
        writer.write(np.zeros((24, 40, 3), np.uint8), boxes(1))
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_the_overlay_paints_objects_and_nothing_else():
    rgb, labels = np.full((24, 40, 3), 200, np.uint8), boxes(1, 2, VOID)
    painted = overlay(rgb, labels)
    assert np.array_equal((painted != rgb).any(axis=2), boxes(1, 1) > 0) and (rgb == 200).all()
    assert (painted[8, 5].argmax(), painted[8, 14].argmax()) == (0, 1)
