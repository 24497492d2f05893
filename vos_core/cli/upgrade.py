"""`vos upgrade`: the one place for migrations. Each step can be interrupted, and is completed by the next run."""

import hashlib
import shlex
from pathlib import Path

from vos_core.cli.options import Configfiles, Overrides, as_arguments
from vos_core.errors import InputError
from vos_core.files import atomic
from vos_core.study_folder import RULES, TEMPLATE, template_files

SNAKEFILE = Path("Snakefile")
BACKUP = Path("backup-0.2.0")
OLD_IMPORT = b"from vos_core.study.launch import"
# What 0.2.0's `vos init` wrote and the package now holds, with the start of each file's SHA-256.
OLD_FILES = {
    "Snakefile": "1e8a1653f41651e6",
    "workflow/rules/finetune.smk": "abbc110d20ba9c63",
    "workflow/rules/infer.smk": "ea881d907c9f6898",
    "workflow/rules/prepare.smk": "7d8d3ba7babf7efe",
    "workflow/rules/score.smk": "2cbe6da9ae7acb8f",
    "workflow/rules/tables.smk": "a80896410273fe02",
    "workflow/rules/train.smk": "95a5c46df9f7ae6f",
}


def upgrade(configfile: Configfiles = None, config: Overrides = None) -> None:
    """Bring this study folder, and the results of all its studies, up to the installed release."""
    from vos_core.study.loading import load_study

    if not SNAKEFILE.is_file():
        raise InputError(f"{Path.cwd()} has no Snakefile. Run `vos upgrade` in a study folder.")
    _add_new_files()
    if OLD_IMPORT in SNAKEFILE.read_bytes():
        _replace_snakefile_and_rules()
    else:
        print("The Snakefile is up to date.")

    study = load_study(Path(), configfile or (), config or ())
    upgraded = _upgrade_studies(study.results.expanduser())

    options = as_arguments(configfile, config)
    if others := [name for name in upgraded if name != study.name]:
        print(f"To go on using the results of {', '.join(others)}, run `vos keep` with the options that made each.")
    if study.name in upgraded:
        print(f"Next, to go on using the results of {study.name}: {shlex.join(['vos', 'keep', *options])}")
    elif others:
        print("Next: vos keep --configfile YOUR_STUDY.yaml")
    else:
        print(f"Next: {shlex.join(['snakemake', 'tables', '--cores', '8', *options])}")


def _add_new_files() -> None:
    for name, content in template_files("workflow/studies", "examples").items():
        if not Path(name).exists() and not Path(name).is_symlink():
            _write(Path(name), content)
            print(f"Added {name}.")


def _replace_snakefile_and_rules() -> None:
    """The Snakefile is written last, as it marks the folder as upgraded."""
    has_own_rules = Path(RULES).resolve() != (TEMPLATE / RULES).resolve()  # in a checkout, they are the package's
    rules = [Path(name) for name in OLD_FILES if has_own_rules and name.startswith(RULES) and Path(name).is_file()]
    for path in (SNAKEFILE, *rules):
        backup = _back_up(path)
        if _checksum(path) != OLD_FILES[path.as_posix()]:
            print(f"You had edited {path}. Your version is {backup}; add what you need of it to the new Snakefile.")
    for path in rules:
        path.unlink()
    if has_own_rules and Path(RULES).is_dir():
        if left := sorted(path.name for path in Path(RULES).iterdir()):
            print(f"Left your own {', '.join(left)} in {RULES}. Include what you need from the new Snakefile.")
        elif not Path(RULES).is_symlink():
            Path(RULES).rmdir()
    _write(SNAKEFILE, (TEMPLATE / SNAKEFILE).read_bytes())
    print(f"The Snakefile now includes the packaged rules. The old one and its rules are in {BACKUP}.")


def _upgrade_studies(results: Path) -> list[str]:
    """Returns the names of the studies that hold finished trainings of 0.2.0."""
    from vos_core.jobs.store import Store
    from vos_core.jobs.upgrade import old_jobs, upgrade_results

    names = []
    for store in map(Store, sorted(results.glob("*/"))):
        upgrade_results(store)
        if finished := sum(store.is_done(job.name) for job in old_jobs(store)):
            print(f"{store.results}: {finished} finished training jobs of 0.2.0 can now be kept.")
            names.append(store.results.name)
    if not names:
        print(f"{results} holds no trainings of 0.2.0. If yours are elsewhere, give their study's --configfile.")
    return names


def _back_up(path: Path) -> Path:
    backup = BACKUP / path
    while backup.exists() and backup.read_bytes() != path.read_bytes():  # an earlier backup is never overwritten
        backup = backup.with_name(f"{backup.name}.newer")
    _write(backup, path.read_bytes())
    return backup


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def _write(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)
