"""The tuned path on a real GPU, against the plain one on the CPU."""

import json
from dataclasses import replace
from functools import partial

import pytest
import torch

from tests.micro import Folder, masks_in, model_settings
from tests.steps import flat, gradients
from tests.variants import MODERN_STM
from vos_core.models import weights
from vos_core.propagation.tracker import PLAIN_RULES, Tracker
from vos_core.runtime.cuda_graphs import EAGER_CALLS, MOST_GRAPHS, Replayed
from vos_core.runtime.devices import fastest_precision
from vos_core.runtime.inference import for_inference
from vos_core.runtime.runtime import Runtime, fetch
from vos_core.training.bptt import from_own_predictions
from vos_core.training.monitor import Monitor
from vos_core.training.objective import from_true_masks

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU: set VOS_TEST_GPU=1")
methods = pytest.mark.parametrize("method", ["masktrack", "feelvos", "stm"])
with_and_without_graphs = pytest.mark.parametrize("graphs", [False, True], ids=["eager", "graphs"])
PLAIN = Runtime("fp32", tuned=False, device=torch.device("cpu"))


def on_this_gpu(**tolerances):
    """By precision, less bf16 on a GPU that lacks it."""
    return {name: value for name, value in tolerances.items() if name in ("fp32", fastest_precision())}.items()


def model_on(runtime, method):
    torch.manual_seed(0)
    return for_inference(runtime, weights.build(model_settings(method, head_start=True, width=128)))


def follow(model, runtime, video, **rules):
    """What is fed back after each frame. Object 2 joins late."""
    tracker, fed = Tracker(model, PLAIN_RULES.model_copy(update=rules), runtime), []
    feed_back = tracker._feed_back
    tracker._feed_back = lambda features, masks: (fed.append(masks.flatten()), feed_back(features, masks))
    for frame in range(len(video.frames)):
        labels = video.read_mask(frame)
        tracker.step(video.read_frame(frame), labels * (labels == frame + 1) if frame < 2 else None)
    return torch.cat(fed).cpu()


@methods
@pytest.mark.parametrize(
    "rules", [{}, {"background": "track", "normalisation": "sum", "memory_every": 2, "memory_cap": 2}]
)
@with_and_without_graphs
def test_inference_follows_the_cpu_through_one_video_after_another(generated_video, method, rules, graphs):
    expected = follow(model_on(PLAIN, method), PLAIN, generated_video, **rules)
    for precision, tolerance in on_this_gpu(fp32=1e-3, bf16=0.05):
        model = model_on(runtime := Runtime(precision, cuda_graphs=graphs), method)
        for _ in range(2):
            assert (follow(model, runtime, generated_video, **rules) - expected).abs().mean() < tolerance
        assert isinstance(model.encode, Replayed) == graphs


@with_and_without_graphs
def test_stm_with_every_new_part_follows_the_cpu(generated_video, graphs):
    results = []
    for runtime in (PLAIN, Runtime("fp32", cuda_graphs=graphs)):
        torch.manual_seed(0)
        results.append(follow(for_inference(runtime, weights.build(MODERN_STM)), runtime, generated_video))
    assert (results[0] - results[1]).abs().mean() < 1e-3


@methods
@with_and_without_graphs
def test_no_frame_waits_for_the_gpu(generated_video, method, graphs):
    runtime = Runtime(cuda_graphs=graphs)
    tracker, rgb = Tracker(model_on(runtime, method), PLAIN_RULES, runtime), generated_video.read_frame(0)
    for frame in range(EAGER_CALLS + 3):
        tracker.step(rgb, None if frame else generated_video.read_mask(0))
    torch.cuda.set_sync_debug_mode("error")
    try:
        fetched = fetch(labels := tracker.step(rgb))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert fetched().tolist() == labels.tolist()


@methods
@pytest.mark.parametrize("unroll", [from_true_masks, from_own_predictions])
@with_and_without_graphs
def test_training_has_the_cpus_gradients(clips, method, unroll, graphs):
    settings = model_settings(method, head_start=True, width=128)
    expected = flat(gradients(settings, clips, unroll, PLAIN))
    tuned = [(Runtime(name, cuda_graphs=graphs), tolerance) for name, tolerance in on_this_gpu(fp32=0.02, bf16=0.3)]
    for runtime, tolerance in (*tuned, (Runtime("fp32", tuned=False), 0.02)):
        found = flat(gradients(settings, clips, unroll, runtime, micro_batch=1, steps=EAGER_CALLS + 1))
        assert (found - expected).norm() < tolerance * expected.norm()


@methods
@with_and_without_graphs
def test_compiled_training_has_the_cpus_gradients(clips, method, graphs):
    torch._dynamo.reset()
    runtime = Runtime("fp32", cuda_graphs=graphs, compile=True)
    settings, before = model_settings(method, width=128), torch._dynamo.utils.counters["aot_autograd"]["total"]
    expected = flat(gradients(settings, clips, from_own_predictions, PLAIN))
    found = flat(gradients(settings, clips, from_own_predictions, runtime, steps=EAGER_CALLS + 2))
    assert torch._dynamo.utils.counters["aot_autograd"]["total"] > before
    assert (found - expected).norm() < 0.02 * expected.norm()


@pytest.mark.skipif(fastest_precision() != "bf16", reason="the tricks are for bf16")
@pytest.mark.parametrize("backbone", ["resnet18", "resnet50"])
def test_the_tricks_stay_as_near_to_fp32_as_bf16_alone(generated_video, backbone):
    def fed_back(runtime):
        torch.manual_seed(0)
        model = weights.build(model_settings("feelvos", backbone=backbone, stages=4, width=128, head_start=True))
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):  # timm starts each block's last one at zero
                layer.weight.data.uniform_(0.3, 0.6)
        return follow(
            for_inference(runtime, model), runtime, replace(generated_video, frames=generated_video.frames[:3])
        )

    exact, alone, with_tricks = map(fed_back, [Runtime("fp32"), Runtime("bf16"), Runtime("bf16", cuda_graphs=True)])
    assert 0 < (with_tricks - exact).abs().mean() < 2 * (alone - exact).abs().mean()


def test_a_call_that_runs_ahead_overwrites_nothing_that_slower_work_still_needs():
    replayed, results = Replayed(torch.neg), []
    for number in range(4 * EAGER_CALLS):
        negative = replayed.ahead(partial(torch.full, (1000,), number, device="cuda"))
        torch.cuda._sleep(5_000_000)
        results.append(negative.sum())
    assert torch.stack(results).tolist() == [-1000 * number for number in range(4 * EAGER_CALLS)]


def test_recordings_of_many_shapes_do_not_overwrite_each_other():
    replayed, results = Replayed(lambda pair: (pair[0] + 1) * pair[1]), []
    for size in [*range(1, 2 * MOST_GRAPHS), 1, 2]:
        for call in range(EAGER_CALLS + 2):
            pair = torch.full((size,), call, device="cuda"), torch.full((size,), size, device="cuda")
            results.append((replayed(pair), [(call + 1) * size] * size))
    assert all(found.tolist() == expected for found, expected in results)
    assert len(replayed.recordings) == MOST_GRAPHS


@with_and_without_graphs
def test_every_stage_runs_on_the_gpu_and_a_stopped_training_resumes(tmp_path, monkeypatch, capsys, graphs):
    train = {"steps": 30, "data": {"davis": {"held_out": 1}}}
    compute = {"checkpoint_seconds": 0, "cuda_graphs": graphs}
    study = Folder(tmp_path, {"train": train, "precision": "auto", "compute": compute})
    after_step = Monitor.after_step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Monitor, "after_step", lambda self, done, *rest: (after_step(self, done, *rest), 1 / (done - 8)))
        study.build("stm-all")
    study.build(*(cells := ["stm-all", "feel-ft", "msk-video"]))
    assert "Resuming after step 8" in capsys.readouterr().out
    for cell in cells:
        for stage in ("train", "infer"):
            record = json.loads((study.job(cell, stage) / "record.json").read_text())
            assert record["device"] == torch.cuda.get_device_name()
        assert study.scores(cell)["G"] > 10
        assert len(set(masks_in(study.job(cell, "infer") / "masks/val-000").values())) > 2  # no copy of the first
