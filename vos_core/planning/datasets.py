"""A study's data sets: where each split comes from, and the key by which jobs know it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vos_core.data.benchmarks import benchmark_in
from vos_core.data.fingerprint import Fingerprint
from vos_core.data.source import Source
from vos_core.digests import digest
from vos_core.errors import InputError
from vos_core.jobs.job import DATA
from vos_core.jobs.setup import Place, Reads, content_key, data_key
from vos_core.planning.graph import Graph
from vos_core.study.loading import suggest
from vos_core.study.settings import BUILT_IN_DATA, Study, Task

LAYOUTS = {"davis": "davis2017", "youtube_vos": "youtube_vos", "stills": "stills"}
ADVICE = {
    "davis": "Give --config davis=PATH, or davis=download.",
    "youtube_vos": "Give --config youtube_vos=PATH, or leave it out with youtube_vos=none.",
    "stills": "Give --config stills=PATH, or stills=none to pretrain on single training frames.",
}


@dataclass(frozen=True)
class Split:
    dataset: str
    name: str
    source: Source
    videos: int
    content: Fingerprint | None = None  # of a user's data
    producer: str | None = None  # of generated or downloaded data
    benchmark: str | None = None  # whose files its folder has, whatever layout the study names
    for_tuning: bool = False  # a part of train: the held-out videos as val, or the rest as train

    @property
    def generated(self) -> bool:
        return (self.producer or "").startswith("generate/")

    @property
    def folder(self) -> tuple[object, ...]:
        """Equal for splits that divide one set of videos between them."""
        return self.dataset, self.producer, self.for_tuning

    @property
    def parents(self) -> dict[str, str]:
        return {"data": self.producer} if self.producer else {}


class Datasets:
    def __init__(self, study: Study, graph: Graph) -> None:
        self.study, self.graph = study, graph
        self.declared = {name: getattr(study, name) for name in BUILT_IN_DATA} | study.datasets
        self.splits: dict[tuple[str, str, bool], Split | InputError] = {}
        self.files: dict[Path, str] = {}

    def has(self, dataset: str) -> bool:
        if dataset not in self.declared:
            raise InputError(f"No data set is named '{dataset}'.{suggest(dataset, self.declared)} See docs/data.md.")
        return bool(self.declared[dataset] != "none")

    def split(self, dataset: str, name: str, for_tuning: bool = False) -> Split:
        if (wanted := (dataset, name, for_tuning)) not in self.splits:
            try:
                self.splits[wanted] = self._find(*wanted)
            except InputError as error:
                advice = (
                    "Or leave test-dev out: --config test_dev=false." if name == "test-dev" else ADVICE.get(dataset)
                )
                self.splits[wanted] = InputError(*error.faults, *([advice] if advice else []))
        if isinstance(found := self.splits[wanted], InputError):
            raise found
        return found

    def key(self, split: Split, reads: Reads, among: Sequence[str] = ()) -> str:
        if split.content is None:
            content = digest([reads, split.producer, str(split.source.root), split.name])
            content = digest([content, split.source.holdout]) if split.for_tuning else content
        else:
            content = data_key(split.content, reads)
        key = digest([content, split.name, among]) if among else content
        place = Place(source=split.source, split=split.name, reads=reads, content=content, producer=split.producer)
        self.graph.setup.places[key] = place
        return key

    def file_key(self, setting: str, path: Path) -> str:
        path = path.expanduser().absolute()
        if path not in self.files:
            if not path.exists():
                raise InputError(f"{setting}: {path} does not exist.")
            self.files[path] = content_key(path)
            self.graph.setup.files[self.files[path]] = path
        return self.files[path]

    def add_checks(self) -> list[str]:
        """One job per folder of data, over the splits that the study uses."""
        folders: dict[tuple[object, ...], list[Split]] = {}
        for wanted in sorted(self.splits):
            split = self.split(*wanted)
            folders.setdefault(split.folder, []).append(split)
        return [self._add_check(splits) for splits in folders.values()]

    def add_leak_check(self, train: Split, evaluated: Split) -> str:
        """For two data sets: each one's own check cannot see that they share a video."""
        data = {"train": self.key(train, "masks"), "evaluated": self.key(evaluated, "masks")}
        parents = {role: split.producer for role, split in (("train", train), ("data", evaluated)) if split.producer}
        return self.graph.add("check", "leak", {}, parents, data)

    def _add_check(self, splits: list[Split]) -> str:
        source = splits[0].source
        return self.graph.add(
            "check", source.layout, {"id_swaps": source.id_swaps}, splits[0].parents, self._all_of(splits)
        )

    def _all_of(self, splits: list[Split]) -> dict[str, str]:
        """Keyed together, or a split that two data sets have in common could lead the check to the other one."""
        keys = [self.key(split, "masks") for split in splits]
        return {split.name: self.key(split, "masks", among=keys) for split in splits}

    def _find(self, dataset: str, name: str, for_tuning: bool) -> Split:
        if not self.has(dataset):
            raise InputError(f"A cell needs the data set {dataset}, which is set to none.")
        declared, share = self.declared[dataset], self.study.tuning_share
        if declared in ("generated", "download") or isinstance(declared, Task):
            folder = "stills" if dataset == "stills" else "DAVIS"
            source = Source.model_validate({"root": Path(DATA, folder), "layout": LAYOUTS.get(dataset, "davis2017")})
            stored = "train" if for_tuning else name
            producer, videos = self._download(stored) if declared == "download" else self._generate(stored, declared)
            if for_tuning:  # the count only sets the number of per-video fine-tuning jobs
                source, videos = source.for_tuning(share), max(1, round(share * videos))
            return Split(dataset, name, source, videos, producer=producer, for_tuning=for_tuning)
        if isinstance(declared, Path):
            declared = Source.model_validate({"root": declared, "layout": LAYOUTS[dataset]})
        source = declared.model_copy(update={"root": declared.root.expanduser().absolute()})
        source = source.for_tuning(share) if for_tuning else source
        content = self.graph.store.fingerprint(source, name)
        benchmark = benchmark_in(source)
        return Split(dataset, name, source, content.videos, content, benchmark=benchmark, for_tuning=for_tuning)

    def _generate(self, split: str, declared: str | Task) -> tuple[str, int]:
        settings = self.study.generated.model_dump() | (declared.model_dump() if isinstance(declared, Task) else {})
        return self.graph.add("generate", "videos", settings), settings[split.replace("-", "_")]

    def _download(self, split: str) -> tuple[str, int]:
        archive = self.study.downloads.test_dev if split == "test-dev" else self.study.downloads.train_val
        settings = {"sha256": archive.sha256.lower()} if archive.sha256 else {"url": archive.url}
        job = self.graph.add("download", "davis", settings)
        self.graph.setup.urls[job] = archive.url
        return job, archive.videos
