"""What is decided on a GPU, with torch.cuda's answers made up. tests/gpu needs a real one."""

from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch

from tests.micro import Folder, model_settings
from tests.models.test_networks import inputs, predict
from tests.variants import MODERN_STM
from vos_core.cli.processes import require_cuda
from vos_core.errors import InputError
from vos_core.jobs.execution import open_job
from vos_core.models import weights
from vos_core.propagation.tracker import PLAIN_RULES, Tracker
from vos_core.runtime.cuda_graphs import EAGER_CALLS, MOST_GRAPHS, Replayed
from vos_core.runtime.fused_resnet import FusedBlock, use_fused_resnet
from vos_core.runtime.inference import default_tricks, fold_batch_norm, for_inference
from vos_core.runtime.runtime import Runtime, wrap_calls
from vos_core.runtime.sam2 import use_fast_sam2

CUDA = torch.device("cuda", 0)
WHEEL = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]


@pytest.fixture
def plug_in(monkeypatch):
    def plug_in(name, capability, built=WHEEL):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: name)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)

    return plug_in


@pytest.fixture
def graphs(monkeypatch):
    """Counts the graphs that are made and freed. All share one stream, and a replay computes nothing."""
    counts = SimpleNamespace(made=0, freed=0)
    stream = SimpleNamespace(cuda_stream=1, wait_stream=lambda other: None, wait_event=lambda event: None)
    stream.record_event = object

    class Graph:
        pool = replay = lambda self: None

        def __init__(self):
            counts.made += 1

        def __del__(self):
            counts.freed += 1

    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    for name in ("Stream", "current_stream"):
        monkeypatch.setattr(torch.cuda, name, lambda: stream)
    for name in ("stream", "graph"):
        monkeypatch.setattr(torch.cuda, name, lambda *arguments, **options: nullcontext())
    return counts


def test_no_graph_is_freed_while_another_on_its_stream_can_be_replayed(graphs):
    first, second = Replayed(torch.neg), Replayed(torch.neg)
    for size in range(1, 3 * MOST_GRAPHS):
        for _ in range(EAGER_CALLS + 2):
            assert first(torch.ones(size)).tolist() == second(torch.ones(size)).tolist() == [-1] * size
    del first
    assert (graphs.made, graphs.freed) == (2 * MOST_GRAPHS, 0)
    del second
    assert graphs.freed == graphs.made


def test_equal_tensors_under_other_names_are_another_call(graphs):
    replayed, ones = Replayed(lambda state: state.get("gain", 0) - state.get("loss", 0)), torch.ones(1)
    for _ in range(EAGER_CALLS + 1):
        assert replayed({"gain": ones}) == 1
    assert graphs.made == 1 and replayed({"loss": ones}) == -1


def test_a_growing_memory_is_not_recorded(graphs, monkeypatch):
    monkeypatch.setattr(Runtime, "records", lambda self, model: True)
    runtime, frame = Runtime("fp32"), np.ones((48, 64, 3), np.uint8)
    model = for_inference(runtime, weights.build(model_settings("stm")))
    tracker = Tracker(model, PLAIN_RULES.model_copy(update={"memory_every": 5, "memory_cap": 5}), runtime)
    for index in range(25):
        tracker.step(frame, None if index else frame[..., 0])
    assert graphs.made == 2  # of `encode` and `memorise`
    for _ in range(2 * EAGER_CALLS):
        tracker.step(frame)
    assert graphs.made == 3  # the memory is full


def test_stm_with_every_new_part_is_traced_whole_by_the_compiler():
    model = weights.build(MODERN_STM)
    traced = wrap_calls(model, partial(torch.compile, backend="eager", fullgraph=True, dynamic=False))
    with torch.no_grad():
        torch.testing.assert_close(predict(traced, *inputs()), predict(model, *inputs()))


@pytest.mark.parametrize("asked", [{}, {"cuda_graphs": True}, {"compile": True}])
def test_a_gpu_runs_eagerly_unless_the_study_asks_for_more(tmp_path, plug_in, asked):
    study = Folder(tmp_path, {"compute": asked})
    config = tmp_path / "config.yaml"
    config.write_text(config.read_text().partition("  cuda_graphs:")[0])  # as in study folders of 0.2.0
    study.plan().freeze()
    context = open_job(study.job("stm-ref", "train") / "job.json", threads=1)
    model = weights.build(context.settings["model"])
    plug_in("H100", (9, 0))
    runtime = Runtime.of_job(context)
    assert runtime.on_gpu and default_tricks(runtime) == [use_fast_sam2]
    assert (runtime.records(model), runtime.compiles(model)) == ("cuda_graphs" in asked, "compile" in asked)


def test_bf16_on_a_gpu_has_its_tricks_only_with_cuda_graphs(plug_in):
    plug_in("H100", (9, 0))
    assert default_tricks(Runtime("bf16")) == [use_fast_sam2]
    assert use_fused_resnet in default_tricks(Runtime("bf16", cuda_graphs=True))


@pytest.mark.parametrize("backbone", ["resnet18", "resnet50"])
def test_fused_blocks_compute_what_timms_do_if_cudnn_does_as_documented(monkeypatch, backbone):
    def conv_add_relu(maps, weight, added, factor, *options):
        return (torch.conv2d(maps, weight, *options) + factor * added).relu()

    monkeypatch.setattr(torch, "cudnn_convolution_add_relu", conv_add_relu)
    monkeypatch.setattr(torch, "cudnn_convolution_relu", lambda *arguments: torch.conv2d(*arguments).relu())
    torch.manual_seed(0)
    resnet = timm.create_model(backbone, features_only=True, output_stride=16, zero_init_last=False).eval()
    image = torch.randn(1, 3, 64, 64)
    expected = resnet(image)[-1]
    fold_batch_norm(resnet)
    resnet.apply(use_fused_resnet)
    assert all(isinstance(block, FusedBlock) for block in resnet.layer4)
    assert (resnet(image)[-1] - expected).norm() < 1e-4 * expected.norm()


def test_a_gpu_without_kernels_is_refused_in_jobs_and_outside_them(plug_in):
    plug_in("Tesla V100", (7, 0))
    for use in (require_cuda, lambda: Runtime("fp32")):
        with pytest.raises(InputError, match=r"no kernels for the Tesla V100 \(sm_70\), only for sm_75.* Install"):
            use()


@pytest.mark.parametrize(
    ("capability", "built", "usable"),
    [
        ((8, 9), WHEEL, True),  # an RTX 4090 runs sm_86
        ((10, 3), WHEEL, True),
        ((9, 0), ["sm_90a"], True),
        ((12, 0), ["sm_90", "compute_90"], True),
        ((9, 4), ["gfx90a", "gfx942"], True),
        ((12, 0), ["sm_80", "sm_90"], False),
        ((7, 0), ["sm_75", "compute_120"], False),
    ],
)
def test_kernels_fit_a_gpu_by_cudas_own_rules(plug_in, capability, built, usable):
    plug_in("GPU", capability, built)
    with nullcontext() if usable else pytest.raises(InputError, match="no kernels"):
        assert Runtime("fp32").on_gpu


def test_bf16_is_refused_on_a_gpu_that_would_emulate_it(plug_in):
    plug_in("Tesla T4", (7, 5))
    with pytest.raises(InputError, match=r"Tesla T4 does not have.*--config precision=fp32"):
        Runtime("bf16")
    assert Runtime("fp32").on_gpu
    plug_in("A100", (8, 0))
    assert Runtime("bf16").on_gpu


@pytest.mark.parametrize("tuned", [True, False])
@pytest.mark.parametrize("prepare", [Runtime.for_training, for_inference])
def test_fp32_turns_tf32_off(prepare, tuned):
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = True
    prepare(Runtime("fp32", tuned), weights.build(model_settings("masktrack")))
    assert "tf32" not in (torch.backends.cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision)
