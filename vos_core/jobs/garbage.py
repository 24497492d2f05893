"""`vos gc`: the folders that nothing uses, and what each of them is."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from vos_core.errors import InputError
from vos_core.jobs.commands.repository import unused_copies
from vos_core.jobs.differences import Differences
from vos_core.jobs.job import JOB_FILE
from vos_core.jobs.set_aside import SET_ASIDE, set_aside
from vos_core.jobs.usage import Usage, require_idle
from vos_core.planning.plan import Plan


@dataclass(frozen=True)
class Unused:
    folder: Path
    what: str
    spared_because: str | None

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.folder.rglob("*") if file.is_file() and not file.is_symlink())


def unused_folders(plan: Plan, usage: Usage) -> list[Unused]:
    differences = Differences(plan)
    jobs = [_unused_job(name, plan, usage, differences) for name in plan.graph.store.names if name not in usage.jobs]
    going = {each.folder for each in jobs if not each.spared_because}
    staying = [job for name, job in plan.graph.store.jobs.items() if plan.results / name not in going]
    copies = unused_copies(plan.results, [job.data["code"] for job in staying if "code" in job.data])
    others = dict.fromkeys(copies, "an earlier version of your code")
    others |= dict.fromkeys(sorted(plan.results.glob(f"{SET_ASIDE}/*")), "set aside")
    return jobs + [Unused(folder, what, usage.reader_of(folder)) for folder, what in others.items()]


def require_some_training_in_use(plan: Plan, usage: Usage) -> None:
    trained = {job.name for job in plan.graph.store.finished if job.stage in ("train", "command_train")}
    if trained and not trained & usage.jobs:
        raise InputError(
            "Nothing is trained under these settings, so every training would be deleted. Give the --configfile "
            "and --config that the study ran with; after a code change, see `vos keep`."
        )


def delete_folders(plan: Plan, folders: list[Path]) -> None:
    require_idle(plan, plan.graph.store.names)
    # Moved first, and children before parents: an interrupted deletion must leave no half of a finished job.
    shutil.rmtree(set_aside(plan.results, reversed(folders)))


def _unused_job(name: str, plan: Plan, usage: Usage, differences: Differences) -> Unused:
    folder, job = plan.results / name, plan.graph.store.job(name)
    if job is None:
        what = f"its {JOB_FILE} is damaged"
    else:
        what = "finished" if plan.is_done(name) else "unfinished"
        if changed := differences.from_the_plan(job):
            what += f"; differs from the study's in {', '.join(changed)}"
    if name.startswith("download/") and plan.is_done(name):
        return Unused(folder, what, "it is a data set")
    if not plan.is_done(name) and any((*folder.glob("*.checkpoint"), *folder.glob("trained/*"))):
        return Unused(folder, what, "a training can resume from its checkpoint")
    return Unused(folder, what, usage.reader_of(folder))
