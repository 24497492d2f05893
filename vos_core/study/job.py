"""A job: everything that can change one result, and nothing else. Its key is the hash of that."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from vos_core.errors import InputError
from vos_core.files import read_json, write_json, write_text

JOB_FILE = "job.json"
RECORD = "record.json"  # written last: the job is complete once this exists
STAMP = "done"  # the only output that Snakemake knows of, and so the only one that it may delete
FAILURE = "failure.json"
PROGRESS = "progress.json"
SCORES = "scores.json"
IMPORTED = "imported.json"  # an evaluation server's scores, beside the submission that earned them
DATA = "data"  # what a job generated or downloaded
LOCK = "lock"
LOG = "log.txt"
WEIGHTS = "weights.safetensors"

INVOCATION = "VOS_INVOCATION"  # an environment variable that differs each time Snakemake is started


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def stamp(folder: Path) -> None:
    """It holds the finishing time, because Snakemake takes a small input with unchanged content for unchanged."""
    write_text(folder / STAMP, read_json(folder / RECORD)["finished"])


@dataclass(frozen=True)
class Job:
    stage: str
    label: str  # for people; made from the settings alone
    settings: dict[str, Any]
    parents: dict[str, str]  # role -> the parent's name, which holds its key
    data: dict[str, str]  # role -> fingerprint of what the job reads; the site says where that lies
    code: str

    @cached_property
    def key(self) -> str:
        return digest(asdict(self))

    @property
    def name(self) -> str:
        """The job's folder, under the study's results."""
        return f"{self.stage}/{self.label}-{self.key[:10]}"

    def freeze(self, results: Path) -> None:
        if not (path := results / self.name / JOB_FILE).exists():
            write_json(path, {"key": self.key, **asdict(self)})

    @classmethod
    def load(cls, path: Path) -> Self:
        content = read_json(path)
        key = content.pop("key")
        if (job := cls(**content)).key != key:
            raise InputError(f"{path} was edited, so its results would be mislabelled. Delete it and plan again.")
        return job
