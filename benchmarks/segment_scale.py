"""Time and peak memory of `vos segment` on a video and on it ten times over.

python benchmarks/segment_scale.py VIDEO MASK WEIGHTS
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from vos_core.data.frames import stream_frames


def repeated(video: Path, times: int, path: Path) -> int:
    frames = [rgb[..., ::-1] for _, rgb in stream_frames(video)]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 24, frames[0].shape[1::-1])
    for turn in range(times):
        for frame in frames[:: -1 if turn % 2 else 1]:  # there and back, so that the motion stays smooth
            writer.write(frame)
    writer.release()
    return times * len(frames)


def main(video: str, mask: str, weights: str) -> None:
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        for times in (1, 10):
            frames = repeated(Path(video), times, file := Path(scratch, f"{times}.mp4"))
            arguments = [file, "--mask", mask, "--model", weights, "--out", file.with_suffix("")]
            started = time.perf_counter()
            process = subprocess.Popen([sys.executable, "-m", "vos_core", "segment", *arguments])
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            figures.append((time.perf_counter() - started, usage.ru_maxrss / 1024))
            print(f"{frames} frames: {figures[-1][0]:.1f} s, {figures[-1][1]:.0f} MiB", flush=True)
    print(f"ratios: time {figures[1][0] / figures[0][0]:.2f}, memory {figures[1][1] / figures[0][1]:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
