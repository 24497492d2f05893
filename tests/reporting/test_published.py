"""Each published study's tables follow from its committed bundles alone."""

from pathlib import Path

import pandas as pd
import pytest

from vos_core.planning.publications import publications_of
from vos_core.reporting.bundles.bundle import BundleReader
from vos_core.reporting.bundles.merging import open_merged
from vos_core.reporting.publish import publish

PUBLISHED = Path(__file__).parents[2] / "results/published"
BUNDLES = "*.bundle.xz"
FOLDERS = [tables.parent for tables in PUBLISHED.rglob("tables")]
STUDIES = sorted(str(folder.relative_to(PUBLISHED)) for folder in FOLDERS if any(folder.rglob(BUNDLES)))


def write_tables(bundles, out):
    """As `vos rebuild` does, without the report and the PDF, which take most of its time."""
    bundle = open_merged(bundles)
    reader = BundleReader(bundle)
    for publication in publications_of(bundle.study):
        if publication.outputs[0].startswith("tables/"):
            publish(publication.description, out, reader)


def tables_in(folder):
    return {file.name: file for file in (folder / "tables").iterdir() if file.suffix in (".md", ".csv")}


def test_a_study_is_published_with_its_bundles():
    assert STUDIES, f"no folder of {PUBLISHED} has a bundle, so no table is checked"


@pytest.mark.parametrize("study", STUDIES)
def test_the_bundles_rebuild_the_published_tables(study, tmp_path):
    write_tables(sorted((PUBLISHED / study).rglob(BUNDLES)), tmp_path)
    published, rebuilt = tables_in(PUBLISHED / study), tables_in(tmp_path)
    assert published.keys() == rebuilt.keys()
    for name, file in published.items():
        if file.suffix == ".csv":  # unrounded, so the last digits depend on the machine
            pd.testing.assert_frame_equal(pd.read_csv(file), pd.read_csv(rebuilt[name]), rtol=1e-8, obj=name)
        else:
            assert file.read_text("utf-8") == rebuilt[name].read_text("utf-8"), f"{name} differs: run `vos rebuild`"
