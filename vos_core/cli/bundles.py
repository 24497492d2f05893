"""`vos export` and `vos rebuild`: results as one small file, and tables from such files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vos_core.cli.options import Configfiles, Overrides, plan_to_show
from vos_core.errors import InputError
from vos_core.plurals import counted

if TYPE_CHECKING:
    from vos_core.reporting.bundles.bundle import Bundle


def export(
    out: Annotated[
        Path | None, typer.Option(help="The file to write, or a folder for it.", show_default="<study>.bundle.xz")
    ] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Only this seed. May be repeated.")] = None,
    configfile: Configfiles = None,
    config: Overrides = None,
) -> None:
    """Write a study's scores and provenance, as far as it has got, into one small file without frames or weights."""
    from vos_core.planning.export import describe_for_export
    from vos_core.reporting.bundles.bundle import Bundle, with_seeds
    from vos_core.reporting.bundles.storage import SUFFIX, write_bundle

    plan = plan_to_show(configfile, config)
    if not any(plan.is_done(run.score) for runs in plan.runs.values() for run in runs):
        raise InputError(f"No run in {plan.results} has finished with these settings and code. `vos plan` says why.")
    plan.freeze()
    study = describe_for_export(plan)
    bundle = Bundle.of_results(with_seeds(study, seed) if seed else study, plan.results)
    if out is None or out.is_dir() or not out.suffix:
        seeds = "".join(f"-seed{number}" for number in sorted(set(seed or ())))
        out = (out or Path()) / f"{plan.study.name}{seeds}{SUFFIX}"
    write_bundle(bundle, out)
    print(f"Wrote {out} ({out.stat().st_size / 1000:,.0f} kB): {_extent(bundle)}.")


def rebuild(
    bundles: Annotated[list[Path], typer.Argument(help="Files from `vos export`, or results folders. Seeds merge.")],
    out: Annotated[Path, typer.Option(help="The folder to write into.")],
    tables: Annotated[Path | None, typer.Option(help="A YAML file that restyles tables, or adds some.")] = None,
) -> None:
    """Write every table, the claims and the report from bundles, with no data and no study folder."""
    from vos_core.reporting.bundles import rebuilding

    bundle = rebuilding.rebuild(bundles, out, tables)
    print(f"{bundle.study['study']}: {_extent(bundle)}.\nTables: {out / 'tables'}\nReport: {out / 'report.html'}")


def _extent(bundle: Bundle) -> str:
    finished, runs = bundle.count_runs()
    seeds = ", ".join(map(str, bundle.study["seeds"]))
    return f"{counted(len(bundle.cells), 'cell')}, seeds {seeds}; {finished} of {counted(runs, 'run')} finished"
