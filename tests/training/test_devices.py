import json
import multiprocessing
import os
import shutil
import time
from contextlib import ExitStack
from itertools import combinations

import pytest
import torch

from tests import odd_method
from tests.micro import OPTIONS, Folder, table_of
from tests.steps import ALL_OPTIONS
from vos_core.cli.processes import require_cuda
from vos_core.errors import InputError
from vos_core.jobs.gpu_leases import lease

ODD_CELL = {"method": "odd_method:OddStm", "cues": "M+I+Ref", "options": OPTIONS["stm"]}


def test_two_processes_and_accumulation_give_the_gradients_of_one_process(tmp_path):
    """After two steps, Adam's first moments are sums of the gradients; a checkpoint holds them.

    The method has tied weights and an unused layer. DistributedDataParallel minds that only from the second step.
    The gradients are clipped, which must come after they are summed.
    """
    moments = {}
    for name, compute in dict(one={}, accumulated={"micro_batch": 2}, two={"devices": 2, "micro_batch": 2}).items():
        study = Folder(
            tmp_path / name,
            ALL_OPTIONS,
            {
                "train": {"steps": 3, "batch": 5, "rate": 1e-7, "data": {"davis": {"held_out": 1}}},
                "matrix": {"cells": {"odd": ODD_CELL}},
                "compute": compute | {"checkpoint_seconds": 0},
            },
            table_of("odd"),
        )
        shutil.copy(odd_method.__file__, study.path)
        study.build("odd", until="train")
        job = study.job("odd", "train")
        (job / "weights.safetensors").mkdir()  # the last write fails, which leaves the checkpoint
        if name == "two":
            study.vos("run", job / "job.json", study=False, ok=False, env={"VOS_INVOCATION": "one"})
        else:
            with pytest.raises(IsADirectoryError):
                study.build("odd")
        checkpoint = torch.load(job / "weights.checkpoint")
        assert checkpoint["step"] == 2
        moments[name] = [state["exp_avg"] for state in checkpoint["optimiser"]["state"].values()]
    assert max(moment.abs().max() for moment in moments["one"]) > 1e-4
    for name in ("accumulated", "two"):
        torch.testing.assert_close(moments[name], moments["one"], atol=1e-7, rtol=1e-3)

    (job / "weights.safetensors").rmdir()
    log = study.vos("run", job / "job.json", study=False, env={"VOS_INVOCATION": "one"})  # a retry
    assert "Resuming after step 2" in log
    assert "Held-out train videos at step 3" in log
    assert json.loads((job / "record.json").read_text())["devices"] == 2


def hold(count, queue):
    with lease(count):
        started = time.monotonic()
        time.sleep(0.3)
        queue.put((os.environ["CUDA_VISIBLE_DEVICES"].split(","), started, time.monotonic()))


@pytest.mark.parametrize("counts", [(1, 1, 1, 1), (2, 1, 2, 1)])
def test_four_jobs_on_two_devices_never_share_one(monkeypatch, tmp_path, counts):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,GPU-7")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    processes = multiprocessing.get_context("fork")
    queue = processes.Queue()
    jobs = [processes.Process(target=hold, args=(count, queue)) for count in counts]
    for job in jobs:
        job.start()
    leases = [queue.get(timeout=60) for _ in jobs]
    for job in jobs:
        job.join()
    assert sorted(len(devices) for devices, _, _ in leases) == sorted(counts)
    assert {device for devices, _, _ in leases for device in devices} == {"5", "GPU-7"}
    for (some, start, end), (others, other_start, other_end) in combinations(leases, 2):
        assert set(some).isdisjoint(others) or end <= other_start or other_end <= start


def test_jobs_spread_over_the_gpus_before_they_share_one(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("vos_core.jobs.gpu_leases.visible_devices", lambda: ["a", "b"])
    monkeypatch.setattr("time.sleep", lambda seconds: 1 / 0)
    with ExitStack() as held:
        assert [held.enter_context(lease(count, 2)) for count in (1, 1, 2)] == [["a"], ["b"], ["a", "b"]]
        with pytest.raises(ZeroDivisionError):  # a fifth job waits
            held.enter_context(lease(1, 2))


def test_asking_for_more_devices_than_there_are_is_refused(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    with pytest.raises(InputError, match="sees 1 GPUs"), lease(2):
        pass


def test_a_job_that_holds_a_gpu_never_falls_back_to_the_cpu(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: f"/usr/bin/{name}")
    with pytest.raises(InputError, match="cannot use it"):
        require_cuda()
