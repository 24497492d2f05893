"""A plan as Snakemake sees it. It is frozen with a copy of the code, so later edits cannot reach its jobs."""

import os
import re
import shlex
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from vos_core.cli.imports import heavy_imports
from vos_core.data.cores import usable_cores
from vos_core.digests import digest
from vos_core.errors import InputError
from vos_core.files import read_json, write_json
from vos_core.jobs.job import INVOCATION, JOB_FILE, LOG, STAMP
from vos_core.jobs.last_study import LastStudy
from vos_core.jobs.setup import SITE_FILE, SITE_VARIABLE
from vos_core.jobs.stages import COST_STAGES, STAGES
from vos_core.jobs.tensorboard import link_runs
from vos_core.jobs.usage import remember_run
from vos_core.planning.cluster import prepare_executor, submits_to_cluster
from vos_core.planning.export import remember_study
from vos_core.planning.outdated import OUTDATED, is_current, withdraw_outdated
from vos_core.planning.plan import Plan, load_plan
from vos_core.planning.publications import Publication, make_publications, table_stem
from vos_core.planning.siblings import group_siblings
from vos_core.planning.snapshot import MAIN_RULES, freeze_code, freeze_snakefile
from vos_core.planning.warm_start import warm_starts
from vos_core.study.loading import suggest

LAUNCH_VARIABLE = "VOS_LAUNCH"
ALL_CPUS = 1_000_000
BEFORE_PREFLIGHT = ("generate", "download", "check", "backbone")


@dataclass(frozen=True)
class Launch:
    results: str
    snapshot: str
    setup: str
    pending: dict[str, list[str]]  # unfinished job -> the jobs that it waits for. No rule matches a finished one.
    priorities: dict[str, int]
    publications: dict[str, dict[str, Any]]  # "kind/name" -> its file, outputs and jobs
    threads: int

    @property
    def vos(self) -> str:
        path = os.pathsep.join(filter(None, [self.snapshot, os.environ.get("PYTHONPATH")]))
        return shlex.join(
            ["env", f"PYTHONPATH={path}", f"{SITE_VARIABLE}={self.setup}", sys.executable, "-P", "-m", "vos_core"]
        )

    @property
    def rules(self) -> str:
        """The frozen copy of the packaged rules, for the Snakefile to include."""
        return f"{self.snapshot}/{MAIN_RULES}"

    @property
    def tables(self) -> dict[str, str]:
        """File stem -> name."""
        names = [key.removeprefix("table/") for key in self.publications if key.startswith("table/")]
        return {table_stem(name): name for name in names}

    @property
    def cells_in_tables(self) -> list[str]:
        return list(self.publications["summary/all"]["cells"])

    def stamp(self, stage: str) -> str:
        names = [re.escape(name.partition("/")[2]) for name in self.pending if name.startswith(f"{stage}/")]
        return f"{self.results}/{stage}/{{run,{'|'.join(names) or '(?!)'}}}/{STAMP}"

    def log(self, stage: str) -> str:
        return f"{self.results}/{stage}/{{run}}/{LOG}"

    def job(self, stage: str) -> Callable[[Any], list[str]]:
        """The job's file, then the stamps that it waits for."""

        def inputs(wildcards: Any) -> list[str]:
            name = f"{stage}/{wildcards.run}"
            return [f"{self.results}/{name}/{JOB_FILE}", *self._stamps(self.pending[name])]

        return inputs

    def cpus(self, stage: str) -> Callable[[Any, int], int]:
        """A job that measures speed asks for more than any machine has. Snakemake gives it all, so it runs alone."""
        return lambda wildcards, threads: ALL_CPUS if stage in COST_STAGES.values() else threads

    def priority(self, stage: str) -> Callable[[Any], int]:
        return lambda wildcards: self.priorities[f"{stage}/{wildcards.run}"]

    def publication(self, kind: str, name: str) -> Callable[[Any], list[str]]:
        """Its file, then the stamps that it waits for. Snakemake asks for them once outdated outputs are gone."""
        if (publication := self.publications.get(f"{kind}/{name}")) is None:
            known = [key.partition("/")[2] for key in self.publications if key.startswith(f"{kind}/")]
            sys.exit(f"error: this study has no {kind} '{name}', or leaves it out.{suggest(name, known)}")

        def inputs(wildcards: Any) -> list[str]:
            files = [f"{self.results}/{publication['file']}", *self._stamps(publication["jobs"])]
            has_outputs = any(Path(self.results, path).exists() for path in publication["outputs"])
            # A dry run moves nothing away, and only one of the outputs may be gone. A new input has them written again.
            return [*files, os.environ[LAUNCH_VARIABLE]] if has_outputs and not publication["current"] else files

        return inputs

    def _stamps(self, jobs: list[str]) -> list[str]:
        return [f"{self.results}/{job}/{STAMP}" for job in jobs]


def load_launch(workflow: Any) -> Launch:
    if not workflow.is_main_process:
        return Launch(**read_json(Path(os.environ[LAUNCH_VARIABLE])))
    given = workflow.config_settings
    flags = [argument.partition("=")[0] for argument in sys.argv]
    try:
        for flag, alias in (("--configfile", "--configfiles"), ("--config", "-C")):
            if flags.count(flag) + flags.count(alias) > 1:
                raise InputError(f"Snakemake keeps only the last {flag}. Give it once, followed by all its values.")
        configfiles, overrides = given.configfiles, given.config_args or ()
        on_cluster = submits_to_cluster(workflow)
        with heavy_imports():  # syntax trees, like modules, are many objects that all stay
            plan = load_plan(Path(workflow.basedir), configfiles, overrides, on_cluster)
            publications = make_publications(plan)
            launch = freeze(plan, publications)
    except InputError as error:
        sys.exit(error.report())
    file = Path(launch.setup).with_name(f"launch-{digest(asdict(launch))[:12]}.json")
    write_json(file, asdict(launch))
    os.environ.update({LAUNCH_VARIABLE: str(file), INVOCATION: uuid.uuid4().hex})
    if "cpus" not in workflow.global_resources:  # `--cores 8` is accepted on 2 cores; this keeps to what is there
        workflow.register_resource("cpus", usable_cores())

    @contextmanager
    def real_run() -> Iterator[None]:
        from vos_core.planning.terminal.display import show_run

        remember_run(plan, configfiles, overrides)
        remember_study(plan)
        files = [os.path.relpath(file) if file.is_relative_to(Path.cwd()) else str(file) for file in configfiles]
        LastStudy(plan.study.name, str(plan.results), files, list(overrides)).save()
        if find_spec("tensorboard"):
            link_runs(plan)
        if moved := withdraw_outdated(plan, publications):
            print(f"{len(moved)} outputs are outdated, and moved to {plan.results / OUTDATED}.", file=sys.stderr)
        frozen = freeze_snakefile(workflow, Path(launch.snapshot))
        _on_start(workflow, lambda: prepare_executor(workflow, *frozen))
        _on_start(workflow, lambda: _lift_rate_limit(workflow))
        with TemporaryDirectory() as scratch:
            _on_start(workflow, lambda: group_siblings(workflow, plan.graph, scratch))
            with show_run(workflow, plan, publications, on_cluster), warm_starts(plan, launch.vos):
                yield

    _around_a_real_run(workflow, real_run)
    return launch


def _around_a_real_run(workflow: Any, real_run: Callable[[], AbstractContextManager[None]]) -> None:
    """`onstart` comes too late: Snakemake has by then judged the outputs, and skips it if it finds nothing to do."""
    execute = workflow.execute

    def prepare_and_execute(executor_plugin: Any, **settings: Any) -> Any:
        if executor_plugin.common_settings.dryrun_exec:
            return execute(executor_plugin, **settings)
        try:
            with real_run():
                return execute(executor_plugin, **settings)
        except InputError as error:
            sys.exit(error.report())

    workflow.execute = prepare_and_execute


def _on_start(workflow: Any, call: Callable[[], None]) -> None:
    """Snakemake keeps one `onstart` handler only, and the Snakefile may have the user's."""
    users_handler = workflow._onstart

    def both(log: Any) -> None:
        call()
        users_handler(log)

    workflow._onstart = both


def _lift_rate_limit(workflow: Any) -> None:
    """The default of 100 jobs a second never binds locally, yet each job adds a timer that goes on rescheduling."""
    limiter = workflow.scheduler.job_rate_limiter
    if workflow.local_exec and limiter and limiter.max_jobs >= 100 * limiter.timespan:
        workflow.scheduler.job_rate_limiter = None


def freeze(plan: Plan, publications: list[Publication]) -> Launch:
    plan.freeze()
    for publication in publications:
        publication.freeze(plan.results)
    snapshot = freeze_code(plan)
    originals = {path: root / path for path, root in plan.graph.code.roots.items()}
    setup = plan.graph.setup.model_copy(update={"method_folder": snapshot, "originals": originals})
    site_file = snapshot / "launches" / digest(setup.model_dump(mode="json"))[:12] / SITE_FILE
    setup.save(site_file)
    pending = {
        name: [*job.parents.values(), *([] if job.stage in BEFORE_PREFLIGHT else plan.preflight)]
        for name, job in plan.graph.jobs.items()
        if not plan.is_done(name)
    }
    return Launch(
        str(plan.results),
        str(snapshot),
        str(site_file),
        pending,
        _priorities(plan),
        {f"{publication.kind}/{publication.name}": _describe(publication, plan) for publication in publications},
        job_threads(plan),
    )


def _describe(publication: Publication, plan: Plan) -> dict[str, Any]:
    return {
        "file": publication.file,
        "outputs": publication.outputs,
        "current": is_current(publication, plan),
        "jobs": publication.jobs
        + plan.preflight,  # finished scores are no reason to skip a check that has become stricter
        "cells": list(publication.content["cells"]),
    }


def job_threads(plan: Plan) -> int:
    """Fixed for a machine, whatever else is to run: the number of threads decides how sums are rounded."""
    return plan.study.compute.threads or min(8, max(1, usable_cores() // 4))


def _priorities(plan: Plan) -> dict[str, int]:
    """First seeds first; within a seed, early stages first, since they are long and others wait for them."""
    priorities = dict.fromkeys(plan.graph.jobs, 0)
    stages, most_seeds = list(reversed(STAGES)), max(map(len, plan.runs.values()), default=0)
    for runs in plan.runs.values():
        for position, run in enumerate(runs):
            for name in plan.lineage(run):
                stage = plan.graph.jobs[name].stage
                rank = len(stages) if stage == "score" else stages.index(stage)
                priorities[name] = max(priorities[name], 100 * (most_seeds - position) + rank)
    return priorities
