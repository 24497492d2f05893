"""What the commands share: `--configfile` and `--config` as Snakemake takes them, and no flag given twice."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from vos_core.cli.imports import heavy_imports
from vos_core.errors import InputError

if TYPE_CHECKING:
    from vos_core.jobs.last_study import LastStudy
    from vos_core.planning.plan import Plan

Configfiles = Annotated[list[Path] | None, typer.Option("--configfile", help="Study files that override config.yaml.")]
Overrides = Annotated[list[str] | None, typer.Option("--config", help="Settings, as name=value.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Processes.", show_default="one a core")]


def as_arguments(configfiles: list[Path] | None, overrides: list[str] | None) -> list[str]:
    """For another command on the same study."""
    arguments = ["--configfile", *map(str, configfiles)] if configfiles else []
    return [*arguments, "--config", *overrides] if overrides else arguments


def plan_of(configfiles: list[Path] | None, overrides: list[str] | None) -> Plan:
    with heavy_imports():
        from vos_core.planning.plan import load_plan

        return load_plan(Path(), configfiles or (), overrides or ())


def plan_to_show(configfiles: list[Path] | None, overrides: list[str] | None) -> Plan:
    """For a command that only looks at results: without flags, the study that last ran."""
    if not (last := _last_study(configfiles, overrides)):
        return plan_of(configfiles, overrides)
    print(f"The study that last ran: {last.name} ({last.flags})", flush=True)
    return plan_of(list(map(Path, last.configfiles)), last.overrides)


def plan_to_change(configfiles: list[Path] | None, overrides: list[str] | None) -> Plan:
    """For a command that changes results. `vos status` has shown the last study, so no flags could mean either."""
    plan = plan_of(configfiles, overrides)
    if (last := _last_study(configfiles, overrides)) and Path(last.results).resolve() != plan.results.resolve():
        raise InputError(
            f"Nothing was changed: say which study you mean. For {last.name}, which ran last, add {last.flags}",
            f"For {plan.study.name}, in {plan.results}, add --configfile config.yaml",
        )
    mention_last_study(plan, configfiles, overrides)
    return plan


def mention_last_study(plan: Plan, configfiles: list[Path] | None, overrides: list[str] | None) -> None:
    if last := _last_study(configfiles, overrides):
        print(f"This is {plan.study.name}, as config.yaml has it. The last run had {last.flags}", file=sys.stderr)


def _last_study(configfiles: list[Path] | None, overrides: list[str] | None) -> LastStudy | None:
    """Only if it had flags, and this command has none."""
    from vos_core.jobs.last_study import LastStudy

    last = None if configfiles or overrides else LastStudy.load()
    return last if last and last.flags else None


class Commands(TyperGroup):
    """Typer keeps the last value of a flag that is given twice, which could put the wrong masks under a name."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None:
            parser = command.make_parser(typer.Context(command, ctx, name, resilient_parsing=True))
            for flag, count in Counter(parser.parse_args(list(arguments))[2]).items():
                if count > 1 and not flag.multiple:  # such a flag's values add up, so none is lost
                    raise InputError(f"{' or '.join([*flag.opts, *flag.secondary_opts])} is given twice. Give it once.")
        return name, command, arguments


def repeat_flags(arguments: list[str]) -> list[str]:
    """`--config a=1 b=2` -> `--config a=1 --config b=2`, since typer takes one value per flag."""
    result: list[str] = []
    for argument in arguments:
        flag = result[-2] if len(result) > 1 and not argument.startswith("-") else None
        is_file = argument.endswith((".yaml", ".yml", ".json"))
        if (flag == "--config" and "=" in argument) or (flag == "--configfile" and is_file):
            result.append(flag)
        result.append(argument)
    return result
