"""SAM 2.1 tiny against stock transformers: the same weights, size, precision and full memory, in one process."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import torch

from benchmarks.cases import ceiling, flop_counter, now
from benchmarks.models import ON_GPU, Table
from benchmarks.videos import write_video
from vos_core.data.cores import usable_cores
from vos_core.data.video import Video
from vos_core.models import weights
from vos_core.propagation.tracker import Tracker
from vos_core.runtime.inference import for_inference
from vos_core.runtime.runtime import Runtime
from vos_core.study.recipe import Infer
from vos_core.study.sam2 import RULES

MEMORY_FRAMES = 7
MOST_FRAMES, ENOUGH_SECONDS = (60 if ON_GPU else 4), 10


def against_stock(scratch: Path, resolution: int) -> Iterator[Table]:
    from benchmarks.stock_sam2 import StockTracker, stock_model  # the other suites need not import transformers

    torch.set_num_threads(min(8, usable_cores()))
    settings = {"method": "sam2", "cues": "M+I+Ref", "network": {"resolution": resolution}, "options": {"size": "tiny"}}
    runtime, rows = Runtime(cuda_graphs=True), []
    for objects in (2, 10):
        video, model = write_video(scratch, 480, objects, 1), weights.build(settings)
        dtype = torch.bfloat16 if runtime.precision == "bf16" else torch.float32
        stock = StockTracker(stock_model("tiny", resolution, model.state_dict(), dtype, runtime.device))
        ours = Tracker(for_inference(runtime, model), Infer(**RULES), runtime)
        fill_memory(ours, video, lambda image, frames, *_: image.expand(len(frames[0][0].tokens), -1, -1, -1))
        fill_memory(stock, video, lambda current_vision_features, **_: current_vision_features.transpose(0, 1)[None])
        with flop_counter() as counter:
            ours.step(video.read_frame(0))
        (fast, fast_cpu), (slow, slow_cpu) = frame_seconds(ours, video), frame_seconds(stock, video)
        rows.append(row := {"objects": objects, "stock": slow, "ours": fast, "ratio": slow / fast})
        if not ON_GPU:  # the counter cannot see into a CUDA graph
            gflop = counter.get_total_flops() / 1e9
            row["ratio in CPU time"] = slow_cpu / fast_cpu
            row |= {"GFLOP": gflop, "% of ceiling": 100 * gflop / fast / ceiling()}
    yield f"SAM 2.1 tiny at {resolution} pixels: seconds per frame at 480p", rows


def fill_memory(tracker, video: Video, no_attention) -> None:
    """On a CPU the image is encoded once, and the memory is not read: what it holds does not affect the time."""
    rgb, encoder, encoded = video.read_frame(0), tracker.model.vision_encoder.backbone, []
    hook = encoder.register_forward_hook(lambda module, arguments, output: encoded.append(output))
    tracker.step(rgb, video.read_mask(0))
    hook.remove()
    with ExitStack() as shortcuts:
        if not ON_GPU:  # a CUDA graph would record the shortcuts
            shortcuts.enter_context(patch.object(encoder, "forward", return_value=encoded[0]))
            shortcuts.enter_context(patch.object(tracker.model.memory_attention, "forward", no_attention))
        for _ in range(MEMORY_FRAMES - 1):
            tracker.step(rgb)


def frame_seconds(tracker, video: Video) -> tuple[float, float]:
    """The fastest frame's wall time and CPU time, from a decoded frame to its labels."""
    rgb, times = video.read_frame(0), []
    while len(times) < MOST_FRAMES and sum(wall for wall, _ in times) < ENOUGH_SECONDS:
        started, cpu_started = now(), time.process_time()
        tracker.step(rgb).cpu()
        times.append((now() - started, time.process_time() - cpu_started))
    return min(times)
