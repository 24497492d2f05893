"""Which object each value of a video's masks stands for. The first mask that shows a value settles it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from vos_core.data.colours import BLACK, DAVIS_IDS, TRANSPARENT, WHITE, border_of, hex_of, name_of, values_named
from vos_core.data.limits import MAX_OBJECTS
from vos_core.data.reading import Reading, setting_text
from vos_core.data.regions import Regions
from vos_core.errors import InputError

VOID = 255
COUNTING_IDS = range(1, 6)  # where objects are counted from 1, 255 is void; beside grey levels it may be an object
_BLANK = (BLACK, TRANSPARENT)

InTruth = Callable[[int], int | None]  # for predictions: the object that has a value in the truth


@dataclass(frozen=True)
class Ids:
    """What a video's first `masks` masks have settled."""

    reading: Reading
    of_value: dict[int, int] = field(default_factory=dict)
    of_palette: dict[int, int] = field(default_factory=dict)  # the colour of an index -> that index
    masks: int = 0

    def knows(self, regions: Regions) -> bool:
        if not regions.palette:
            return self.of_value.keys() >= set(regions.values)
        needs_id = VOID in regions.values and self.reading.value_255 == "object" and WHITE not in self.of_value
        return not needs_id and all(regions.colour(index) in self.of_palette for index in regions.values)

    def object_of(self, value: int) -> int | None:
        label = self.of_value.get(value, self.of_palette.get(value))
        return None if label in (0, VOID) else label

    def labels(self, regions: Regions, path: Path) -> list[int]:
        """One for each of the regions' values."""
        if regions.palette:
            self._check_indices(regions, path)
            as_255 = self.of_value.get(WHITE, VOID) if self.reading.value_255 == "object" else VOID
            labels = [as_255 if index == VOID else index for index in regions.values]
        else:
            labels = [self.of_value[value] for value in regions.values]
        objects = [label for label in labels if label not in (0, VOID)]
        if len(set(objects)) < len(objects):
            twice = max(objects, key=objects.count)
            names = [name_of(value) for value, label in zip(regions.values, labels, strict=True) if label == twice]
            raise InputError(
                f"{path}: {' and '.join(names)} would both be object {twice}, as an earlier mask has one of them "
                "for it. Save the video's masks as palette PNGs, where ids are indices and 255 is void."
            )
        return labels

    def _check_indices(self, regions: Regions, path: Path) -> None:
        """Optimisers and image editors number a palette anew in each file."""
        for index in regions.values:
            colour = regions.colour(index)
            earlier = self.of_value.get(colour) if colour > WHITE else None
            earlier = self.of_palette[colour] if earlier is None else earlier
            if regions.colour(earlier) != colour and self.reading.palette is None and colour not in _BLANK:
                raise _renumbered(path, colour, index, f"stands for {earlier} in an earlier mask")

    def after(self, regions: Regions | np.ndarray, path: Path, in_truth: InTruth | None) -> Ids:
        """With what the next mask settles."""
        ids = replace(self, masks=self.masks + 1)
        if isinstance(regions, np.ndarray) or self.knows(regions):
            return ids
        if regions.palette:
            return ids._with_indices(regions, path, in_truth)
        return ids._with_values(regions, path, in_truth)

    def _with_indices(self, regions: Regions, path: Path, in_truth: InTruth | None) -> Ids:
        new = [index for index in regions.values if regions.colour(index) not in self.of_palette]
        if self.reading.palette is None:
            if VOID not in regions.values and regions.is_soft([index for index in new if index], regions.colour(0)):
                raise _soft_edges(regions, path)
            is_known = regions.is_published or self.reading.background in (hex_of(BLACK), hex_of(regions.colour(0)))
            if not in_truth and self.masks == 1 and not is_known:
                check_background(regions, [0, VOID], path)
            _check_colours(regions, path, in_truth)
            for colour, index in self.of_palette.items():
                if index in new and index not in (0, VOID) and min(colour, regions.colour(index)) > WHITE:
                    raise _renumbered(path, regions.colour(index), index, f"an earlier mask has {hex_of(colour)} there")
        of_palette = {regions.colour(index): index for index in reversed(new)} | self.of_palette
        of_value = dict(self.of_value)
        if VOID in regions.values and self.reading.value_255 == "object":
            of_value.setdefault(WHITE, _free_id({*of_palette.values(), *of_value.values()}, path))
        return replace(self, of_value=of_value, of_palette=of_palette)

    def _with_values(self, regions: Regions, path: Path, in_truth: InTruth | None) -> Ids:
        ids, new = dict(self.of_value), [value for value in regions.values if value not in self.of_value]
        background = self._background(regions, path, in_truth)
        unusual = [value for value in new if value not in (*background, *_BLANK, WHITE)]
        if WHITE not in regions.values:
            unusual = [value for value in unusual if value not in DAVIS_IDS]
        if regions.is_soft(unusual, background[0]):
            raise _soft_edges(regions, path)
        is_stated = bool({*regions.values, BLACK} & {*values_named(self.reading.background)})
        if not in_truth and not is_stated:
            check_background(regions, [*background, *ids], path)

        ids |= {value: 0 for value in new if value in background}
        ids |= {value: value for value in new if 0 < value < WHITE and value not in ids}
        for value in new:
            if value not in ids and (label := self._named_id(value, ids, in_truth)):
                ids[value] = label
        if WHITE in new and WHITE not in ids and self._is_white_void(ids, path):
            ids[WHITE] = VOID
        for value in new:
            if value not in ids:
                if in_truth and value != WHITE:
                    raise InputError(
                        f"{path}: colour {hex_of(value)} is in neither the truth nor the DAVIS palette, so it names "
                        "no object. Save the masks as palette PNGs with the truth's ids."
                    )
                indices = () if value == WHITE else self.of_palette.values()  # 0/255 may follow a palette's object 1
                ids[value] = _free_id({*ids.values(), *indices}, path)
        return replace(self, of_value=ids)

    def _named_id(self, value: int, ids: dict[int, int], in_truth: InTruth | None) -> int | None:
        """The id that a colour has in the truth, in an earlier mask's palette, or else in DAVIS."""
        if label := in_truth(value) if in_truth else self.object_of(value):
            return label
        label = DAVIS_IDS.get(value)
        return label if in_truth or label == VOID or label not in ids.values() else None

    def _background(self, regions: Regions, path: Path, in_truth: InTruth | None) -> list[int]:
        """The values that are background in this mask."""
        if stated := values_named(self.reading.background):
            return [*stated, *_BLANK] if in_truth and not in_truth(BLACK) else [*stated, TRANSPARENT]
        if not set(_BLANK) <= set(regions.values) or BLACK in self.of_value:
            return list(_BLANK)
        if len(regions.values) == 2:  # black paint on a transparent canvas
            return [TRANSPARENT]
        raise InputError(
            f"{path}: has both transparent and black pixels. Set {setting_text('background', 'black')} if both are "
            f"background, or {setting_text('background', 'transparent')} if black is an object."
        )

    def _is_white_void(self, ids: dict[int, int], path: Path) -> bool:
        if self.reading.value_255:
            return self.reading.value_255 == "void"
        numbered = {value: ids[value] for value in ids if (value < WHITE or value in DAVIS_IDS) and ids[value]}
        numbered.pop(BLACK, None)
        if not numbered or min(numbered.values()) in (*COUNTING_IDS, VOID):
            return bool(numbered)
        raise InputError(
            f"{path}: beside {name_of(min(numbered))}, 255 (white) could be another object, or void as in DAVIS. "
            f"Set {setting_text('value_255', 'object')} or {setting_text('value_255', 'void')}."
        )


def check_background(regions: Regions, background: list[int], path: Path) -> None:
    """A background reaches the frame's edge. If none of these values does, what does is likelier to be it."""
    values, counts = np.unique(border_of(regions.pixels), return_counts=True)
    if not set(background) & set(values.tolist()):
        commonest = hex_of(regions.colour(int(values[counts.argmax()])))
        expected = "index 0" if regions.palette else hex_of(background[0])
        raise InputError(
            f"{path}: the frame's edge is mostly {commonest}, and nowhere {expected}, which would be the background. "
            f"Set {setting_text('background', commonest)}; "
            f"or {setting_text('background', 'black')} if objects cover the edge."
        )


def _check_colours(regions: Regions, path: Path, in_truth: InTruth | None) -> None:
    """A palette's colours may name other ids than its indices do: the truth's, or DAVIS's if it has no others."""
    colours = {index: regions.colour(index) for index in regions.values if index not in (0, VOID)}
    are_davis = all(colour in DAVIS_IDS for colour in colours.values()) and not regions.has_spare_colours()
    for index, colour in colours.items():
        if in_truth and colour > WHITE and (label := in_truth(colour)):
            if label != index:
                raise _renumbered(path, colour, index, f"stands for {label} in the truth")
        elif are_davis and DAVIS_IDS[colour] != index:
            raise _renumbered(path, colour, index, f"stands for {DAVIS_IDS[colour]} in DAVIS")


def _renumbered(path: Path, colour: int, index: int, elsewhere: str) -> InputError:
    return InputError(
        f"{path}: {hex_of(colour)} has index {index} here, but {elsewhere}. Set "
        f"{setting_text('palette', 'colours')} if a colour is one object, or else {setting_text('palette', 'indices')}."
    )


def _soft_edges(regions: Regions, path: Path) -> InputError:
    as_ids = f" If each index is an object, set {setting_text('palette', 'indices')}." if regions.palette else ""
    return InputError(
        f"{path}: {len(regions.values)} grey levels or colours, some only along edges, as anti-aliasing or JPEG "
        f"compression leaves them. For one object set {setting_text('threshold', 128)}; for several, "
        f"export palette PNGs without smoothing.{as_ids}"
    )


def _free_id(taken: set[int], path: Path) -> int:
    if free := set(range(1, MAX_OBJECTS + 1)) - taken:
        return min(free)
    raise InputError(f"{path}: the video has more than {MAX_OBJECTS} objects, which is the limit. Split them up.")
