"""Siblings are inference jobs that put the same frames through the same backbone. One process can compute several.

It does their common work once. Each keeps its own key, folder and record, and gets the very masks that it gets alone.
"""

import os
from pathlib import Path

from vos_core.files import read_json, write_json
from vos_core.jobs.job import JOB_FILE, Job

SIBLINGS_VARIABLE = "VOS_SIBLINGS"  # a folder that lasts for one run of Snakemake


def assign_siblings(job: Job, siblings: list[str]) -> None:
    write_json(Path(os.environ[SIBLINGS_VARIABLE], job.key), {"siblings": siblings})


def assigned_siblings(job: Job, results: Path) -> list[Path]:
    """Their job files. They are handed over once only, so a job that is killed is tried again alone."""
    folder = os.environ.get(SIBLINGS_VARIABLE)
    if not (folder and (listing := Path(folder, job.key)).exists()):
        return []
    names = read_json(listing)["siblings"]
    listing.unlink()
    return [results / name / JOB_FILE for name in names]
