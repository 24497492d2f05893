"""`vos rerun`, `vos keep`, `vos gc` and `vos import`: the commands that change a results folder."""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from vos_core.cli.options import Configfiles, Overrides, as_arguments, plan_of, plan_to_change
from vos_core.errors import InputError

CellName = Annotated[str, typer.Argument(help="A cell's name, as in the matrix.")]
Seed = Annotated[int | None, typer.Option(help="Only this seed's run.")]
RERUN_STAGES = ("pretrain", "train", "extra", "bptt", "finetune", "infer", "score", "cost")
ALIASES = {
    "finetune_video": "finetune",
    "track": "infer",
    "command_train": "train",
    "command_infer": "infer",
    "cost_of_tracker": "cost",
}


def rerun(
    cell: CellName,
    start: Annotated[str | None, typer.Option("--from", help=", ".join(RERUN_STAGES), show_default="its first")] = None,
    seed: Seed = None,
    build: Annotated[bool, typer.Option(help="Recompute here and now; --no-build leaves that to you.")] = True,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask, at a terminal, before moving shared work.")] = False,
    configfile: Configfiles = None,
    config: Overrides = None,
) -> None:
    """Recompute a cell. Its old results, and all that was made from them, are moved aside, not deleted."""
    from vos_core.jobs.set_aside import set_aside
    from vos_core.jobs.usage import find_usage, require_idle
    from vos_core.planning.outdated import withdraw_outdated
    from vos_core.planning.publications import make_publications

    plan = plan_to_change(configfile, config)
    by_stage: dict[str, list[str]] = {}
    for name in (name for run in plan.cell(cell, seed) for name in plan.lineage(run)):
        stage = plan.graph.jobs[name].stage
        by_stage.setdefault(ALIASES.get(stage, stage), []).append(name)
    stages = [stage for stage in RERUN_STAGES if stage in by_stage]
    if (start := start or stages[0]) not in stages:
        raise InputError(f"--from {start}: the stages of {cell} are {', '.join(stages)}.")
    plan.freeze()
    moving = plan.graph.store.with_descendants(by_stage[start])
    require_idle(plan, moving)
    usage = find_usage(plan, strict=False)
    if reader := next(filter(None, (usage.reader_of(plan.results / name) for name in moving)), None):
        raise InputError(
            f"Nothing was moved: {reader}, which rerunning {cell} would take away. Copy that out of the results, "
            "name the copy in its place, and rerun. An `init` or `masks` is keyed by content, so it keeps its results."
        )
    others = [other for other in plan.runs if other != cell and not {*moving}.isdisjoint(plan.jobs_of(other))]
    print(f"Rerunning {cell} from {start} moves {sum(map(plan.is_done, moving))} finished jobs aside.")
    print(
        f"These cells share that work: {', '.join(others)}" if others else "No other cell shares that work.", flush=True
    )
    if others and not yes and sys.stdin.isatty():
        typer.confirm("Go on?", abort=True)
    # Children first: if this is interrupted, no result is left whose parent is then recomputed.
    folder = set_aside(plan.results, [plan.results / name for name in reversed(moving)])
    withdraw_outdated(after := plan_of(configfile, config), make_publications(after))
    print(
        f"Moved to {folder}. The next `snakemake tables` brings the other cells and the tables up to date.", flush=True
    )
    if build:
        command = [sys.executable, "-m", "snakemake", f"{plan.results}/cells/{cell}/scores.json", "--cores", "all"]
        raise typer.Exit(subprocess.run([*command, *as_arguments(configfile, config)]).returncode)


def keep(
    undo: Annotated[bool, typer.Option("--undo", help="Key every job by the present code again.")] = False,
    configfile: Configfiles = None,
    config: Overrides = None,
) -> None:
    """Go on using finished results after a code change. Tables and provenance then say so."""
    from vos_core.jobs.keeping import keep_old_results
    from vos_core.jobs.kept import KEPT
    from vos_core.jobs.upgrade import needs_upgrade

    before = plan_to_change(configfile, config)
    if undo:
        (before.results / KEPT).unlink(missing_ok=True)
    elif needs_upgrade(before.graph.store):
        raise InputError(f"{before.results} holds results of 0.2.0. Run `vos upgrade` first, with the same options.")
    else:
        keep_old_results(before)
    after = plan_of(configfile, config)
    finished = [sum(map(plan.is_done, plan.graph.jobs)) for plan in (before, after)]
    print(f"{finished[1]} of {len(after.graph.jobs)} jobs count as finished; before, {finished[0]} did.")


def gc(
    delete: Annotated[bool, typer.Option("--delete", help="Delete what is listed, after asking.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    configfile: Configfiles = None,
    config: Overrides = None,
) -> None:
    """List the results that no cell of the study uses."""
    from rich.filesize import decimal

    from vos_core.jobs.garbage import delete_folders, require_some_training_in_use, unused_folders
    from vos_core.jobs.usage import find_usage, require_idle

    plan = plan_to_change(configfile, config)
    usage = find_usage(plan, strict=True)
    unused = unused_folders(plan, usage)
    going = {each: each.size for each in unused if not each.spared_because}
    for each, size in going.items():
        print(f"{decimal(size):>10}  {each.folder}  ({each.what})")
    for each in (each for each in unused if each.spared_because):
        print(f"{'spared':>10}  {each.folder}  ({each.spared_because})")
    total = decimal(sum(going.values()))
    print(f"{len(going)} folders, {total}, are used by no cell, with these settings or with those of the last run.")
    if going and not delete:
        print("Nothing was deleted; --delete does that.")
    elif going:
        require_idle(plan, plan.graph.store.names)
        require_some_training_in_use(plan, usage)
        if not yes:
            typer.confirm("Delete them for good? (--yes answers this in a script)", abort=True)
        delete_folders(plan, [each.folder for each in going])
        print("Deleted.")


def import_scores(
    cell: CellName,
    j: Annotated[float, typer.Option("--J", min=0, max=100, help="The server's mean J, 0-100.")],
    f: Annotated[float, typer.Option("--F", min=0, max=100, help="The server's mean F, 0-100.")],
    source: Annotated[str, typer.Option(help="Which server gave them; the table prints this.")],
    seed: Seed = None,
    configfile: Configfiles = None,
    config: Overrides = None,
) -> None:
    """Fill a "not scored" row with an evaluation server's scores. They stay tied to that submission."""
    from vos_core.files import read_json, write_json
    from vos_core.jobs.job import IMPORTED, SCORES

    plan = plan_to_change(configfile, config)
    run, *more = plan.cell(cell, seed)
    folder = Path(plan.results, run.score)
    if more:
        raise InputError(f"{cell} has a submission for each seed. Say which one was scored, with --seed.")
    if not plan.is_done(run.score):
        raise InputError(f"{cell} has no submission under these settings. Build the cell first.")
    if read_json(folder / SCORES)["scored"]:
        raise InputError(f"{cell} was scored here, against its ground truth; only a row that is not scored is filled.")
    if 0 < max(j, f) <= 1:
        raise InputError(f"J {j} and F {f} look like fractions. Give them from 0 to 100.")
    write_json(folder / IMPORTED, {"G": (j + f) / 2, "J": j, "F": f, "source": source})
    print(f"Imported for {folder / 'submission.zip'}. The next `snakemake tables` shows it.")
