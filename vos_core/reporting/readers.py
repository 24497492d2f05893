"""Where tables and the report get their jobs' results from."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vos_core.files import read_json
from vos_core.jobs.curves import CURVE, read_curve
from vos_core.jobs.job import JOB_FILE, RECORD, SCORES, Job
from vos_core.scoring.stored import completed

if TYPE_CHECKING:
    from vos_core.data.video import Video
    from vos_core.jobs.setup import Setup


class JobReader:
    """Reads a study's results, each file once: rows share most of their jobs."""

    def __init__(self, results: Path) -> None:
        self.results = results
        self.job, self.record, self.scores = cache(self._job), cache(self._record), cache(self._scores)

    def _job(self, name: str) -> Job:
        return Job.load(self.results / name / JOB_FILE)

    def _record(self, name: str) -> dict[str, Any]:
        """Empty until the job has finished."""
        path = self.results / name / RECORD
        return read_json(path) if path.exists() else {}

    def _scores(self, name: str) -> dict[str, Any]:
        """A scores file counts only once its job has left a record."""
        return completed(read_json(self.results / name / SCORES)) if self.record(name) else {}

    def curves(self, name: str) -> list[list[dict[str, Any]]]:
        """Per-video fine-tuning has one for each video."""
        return [read_curve(file) for file in sorted((self.results / name).glob(f"*{CURVE}"))]

    def videos(self, score: str) -> list[Video]:
        """A scoring job's frames and truth. InputError or OSError says why they are not at hand."""
        return self._setup.places[self.job(score).data["masks"]].open(self.results)

    @contextmanager
    def predictions(self, score: str) -> Iterator[Path]:
        """The folder of the masks that a scoring job scored. It raises as `videos` does."""
        from vos_core.scoring.archive import unpacked

        job = self.job(score)
        if "infer" in job.parents:
            yield self.results / job.parents["infer"] / "masks"
        else:
            with unpacked(self._setup.files[job.data["predictions"]]) as root:
                yield root

    @cached_property
    def _setup(self) -> Setup:
        from vos_core.jobs.setup import Setup

        return Setup.load(self.results)
