"""An inference job that Snakemake starts takes along those of its siblings that wait for a core.

Snakemake starts them later, and they find their work done. jobs/siblings.py says what siblings are.
"""

import math
import os
from collections.abc import Iterable
from typing import Any

from vos_core.digests import digest
from vos_core.jobs.gpu_leases import visible_devices
from vos_core.jobs.job import STAMP, Job
from vos_core.jobs.siblings import SIBLINGS_VARIABLE, assign_siblings
from vos_core.planning.graph import Graph

LARGEST_GROUP = 8  # each job has its own memory of past frames


def group_siblings(workflow: Any, graph: Graph, scratch: str) -> None:
    """Only on local CPUs. On GPUs and on a cluster, cores are not what a job waits for."""
    if not workflow.local_exec or visible_devices():
        return
    os.environ[SIBLINGS_VARIABLE] = scratch
    inference = {str(graph.results / name / STAMP): job for name, job in graph.jobs.items() if job.stage == "infer"}
    to_run = ((task, str(path)) for task in workflow.dag.needrun_jobs() for path in task.output)
    unstarted = {task: inference[path] for task, path in to_run if path in inference}
    workflow.scheduler.job_selector = GroupingSelector(workflow.scheduler, unstarted, graph)


class GroupingSelector:
    """In place of the scheduler's own. A task is Snakemake's object for one of our jobs."""

    def __init__(self, scheduler: Any, unstarted: dict[Any, Job], graph: Graph) -> None:
        self.scheduler, self.select = scheduler, scheduler.job_selector
        self.unstarted = unstarted  # the inference jobs that this run was asked for
        self.family = {task: family_of(job, graph) for task, job in unstarted.items()}
        self.taken_by: dict[Any, Any] = {}

    def __call__(self, ready: Iterable[Any]) -> Any:
        offered = {task for task in ready if self.taken_by.get(task) not in self.scheduler.running}
        selected = self.select(offered) if offered else set()
        leaders = {task: self.unstarted.pop(task) for task in selected if task in self.unstarted}
        # No group gets more than its share of the jobs that are left, so that no core falls idle for its sake.
        places = len(self.scheduler.running) + len(selected)
        for position, (leader, job) in enumerate(leaders.items()):
            share = math.ceil((len(self.unstarted) + len(leaders) - position) / (places - position))
            if taken := self._siblings(leader, job, offered)[: min(share, LARGEST_GROUP) - 1]:
                assign_siblings(job, [self.unstarted.pop(task).name for task in taken])
                self.taken_by |= dict.fromkeys(taken, leader)
        return selected

    def _siblings(self, leader: Any, job: Job, offered: set[Any]) -> list[Any]:
        """Those with the leader's own model come first, since they share most."""
        waiting = (task for task in self.unstarted if task in offered and self.family[task] == self.family[leader])
        models = {task: _model_of(self.unstarted[task]) for task in waiting}
        return sorted(models, key=lambda task: (models[task] != _model_of(job), models[task]))


def family_of(job: Job, graph: Graph) -> str:
    """Equal for siblings. A user's code runs alone: it may change the features, and its reads are recorded per job."""
    if job.plug_ins:
        return job.name
    lineage = [graph.jobs[name] for name in graph.lineage(job.name)]
    backbone = [each.name for each in lineage if each.stage == "backbone" or _trains_the_backbone(each)]
    settings = job.settings
    return digest([backbone, settings["model"]["network"], settings["numerics"], settings["shards"], job.data])


def _trains_the_backbone(job: Job) -> bool:
    return "model" in job.settings and bool(job.settings.get("train", {}).get("backbone_rate"))


def _model_of(job: Job) -> str:
    return digest([job.parents, job.settings["model"]])
