"""Planning on a data set of YouTube-VOS's size: python benchmarks/planning_scale.py SAMPLE_DATA SCRATCH

SAMPLE_DATA holds DAVIS/ and a YouTubeVOS/ with one video, which is padded to 3471 videos of distinct files.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

VIDEOS, FRAMES = 3471, 27
CHECKOUT = Path(__file__).resolve().parents[1]


def pad(sample: Path, root: Path) -> None:
    for part in ("JPEGImages", "Annotations"):
        files = sorted(sample.glob(f"{part}/*/*"))
        contents = [file.read_bytes() for file in files]
        for video in range(VIDEOS):
            (folder := root / part / f"{video:010x}").mkdir(parents=True)
            for frame in range(FRAMES):  # decoders ignore trailing bytes
                content = contents[frame % len(files)] + f"{video} {frame}".encode()
                (folder / f"{5 * frame:05d}{files[0].suffix}").write_bytes(content)
    objects = {str(number): {"frames": [f"{5 * frame:05d}" for frame in range(FRAMES)]} for number in range(1, 6)}
    (root / "meta.json").write_text(json.dumps({"videos": {f"{v:010x}": {"objects": objects} for v in range(VIDEOS)}}))


def plan(name: str, sample: Path, scratch: Path) -> set[Path]:
    settings = [f"davis={sample}/DAVIS", f"youtube_vos={scratch}/data", f"results={scratch}/results"]
    command = [sys.executable, "-m", "snakemake", "tables", "-n", "--configfile", "workflow/studies/paper.yaml"]
    started, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([*command, "--config", *settings], cwd=CHECKOUT, check=True, capture_output=True)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    trainings = set(scratch.glob("results/paper/train/*"))
    print(f"{name}: {time.perf_counter() - started:.1f} s ({cpu:.1f} s of CPU); {len(trainings)} trainings known")
    return trainings


def main(sample: Path, scratch: Path) -> None:
    if not (scratch / "data").exists():
        pad(sample / "YouTubeVOS/train", scratch / "data/train")
    time.sleep(2)  # files fresher than this are never cached
    first = plan("first", sample, scratch)
    assert plan("unchanged", sample, scratch) == first
    with (scratch / f"data/train/Annotations/{VIDEOS // 2:010x}/00050.png").open("ab") as mask:
        mask.write(b"edited")
    assert plan("one mask edited", sample, scratch) > first


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
