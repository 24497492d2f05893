"""What `vos plan` and `vos gc` say of a job, and of who reads a folder."""

import pytest

from tests.micro import Folder, table_of
from vos_core.files import write_json
from vos_core.jobs.differences import Differences
from vos_core.jobs.usage import Usage


def test_each_seed_is_compared_with_its_own_earlier_job(tmp_path):
    study = Folder(tmp_path, table_of("msk-m"), {"seeds": [0, 1, 2]})
    (before := study.plan()).freeze()
    for name in before.graph.jobs:
        write_json(before.results / name / "record.json", {"finished": "2026-01-01"})
    study.change(table_of("msk-m", "stm-ref"), {"train": {"steps": 5}})
    differences = Differences(plan := study.plan())

    def reasons(cell, stage):
        jobs = (plan.graph.jobs[name] for name in plan.jobs_of(cell))
        return [differences.why_pending(job) for job in jobs if job.stage == stage]

    assert reasons("msk-m", "train") == ["changed: length.steps"] * 3
    assert reasons("msk-m", "infer") == ["follows a changed job"] * 3
    assert reasons("stm-ref", "train") == ["new"] * 3
    old = [job for job in before.graph.jobs.values() if job.stage == "train"]
    assert [differences.from_the_plan(job) for job in old] == [["length.steps"]] * 3


@pytest.mark.parametrize(
    ("folder", "read"),
    [("a", "a/b/one"), ("a/b/two", "a/b/two"), ("data/part/deep", "data"), ("a/bc", None), ("data-2", None)],
)
def test_a_folder_is_read_if_it_holds_an_input_or_lies_in_one(tmp_path, folder, read):
    root = tmp_path.resolve()
    usage = Usage(set(), {root / path: "a cell" for path in ("a/b/one", "a/b/two", "data")})
    assert usage.reader_of(root / folder) == (read and f"a cell reads {root / read}")
