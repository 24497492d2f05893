"""One mask file as regions of one value each. Which object a region is, is for `ids.py` to say."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from vos_core.data.colours import BLACK, PALETTE, TRANSPARENT, WHITE, border_of, hex_of, pack, rgb_of, values_in
from vos_core.data.images import open_image
from vos_core.data.limits import MAX_OBJECTS
from vos_core.data.png import plain_indices
from vos_core.data.polygons import refuse_polygons
from vos_core.data.reading import Reading, setting_text
from vos_core.errors import InputError

VISIBLE = 32  # a darker grey is an id, not paint
_DAVIS_START = PALETTE[:8].tobytes()  # the releases of DAVIS differ in their later colours
_YOUTUBE_VOS_START = bytes.fromhex("000000 ec5f67 f99157 fac863")
_BLACK_AND_WHITE = bytes([0] * 3 + [255] * 3)


@dataclass(frozen=True)
class Regions:
    pixels: np.ndarray  # (H, W) values, or a palette's indices
    palette: tuple[int, ...] = ()  # the value of each index
    lossy: bool = False
    is_published: bool = False  # a data set's palette, whose indices are ids whatever their shapes

    @cached_property
    def values(self) -> list[int]:
        return values_in(self.pixels)

    def colour(self, value: int) -> int:
        return self.palette[value] if self.palette else value

    def has_spare_colours(self) -> bool:
        """Whether the palette was written down, not computed from the image, which leaves at most greys unused."""
        unused = np.delete(rgb_of(np.array(self.palette)), self.values, axis=0)
        return bool(np.ptp(unused, axis=1).any())

    def painted(self, paints: list[int], dtype: type = np.uint8) -> np.ndarray:
        """The image with each of `values` replaced by its paint."""
        if self.pixels.dtype != np.uint8:
            return np.array(paints, dtype)[np.searchsorted(self.values, self.pixels)]
        table: np.ndarray = np.zeros(256, dtype)
        table[self.values] = paints
        is_same = dtype == np.uint8 and paints == self.values
        return self.pixels.copy() if is_same else table.take(self.pixels)

    def by_colour(self) -> Regions:
        return Regions(np.array(self.palette, np.int32)[self.pixels]) if self.palette else self

    def thin(self, among: set[int]) -> list[int]:
        """The values that lie in lines and specks, where an object would fill an area."""
        rank = self.painted(list(range(len(self.values))), np.uint8 if len(self.values) <= 256 else np.int32)
        corner = rank[:-1, :-1]
        filled = corner[(corner == rank[1:, :-1]) & (corner == rank[:-1, 1:])]
        inside, area = (np.bincount(part, minlength=len(self.values)) for part in (filled, rank.ravel()))
        is_thin = 5 * inside < area  # a 2x2 object has a quarter of its pixels inside
        return [value for value, thin in zip(self.values, is_thin, strict=True) if thin and value in among]

    def is_soft(self, suspects: Collection[int], background: int = BLACK) -> bool:
        """Whether smoothing made some of the `suspects`: many are thin, or a thin one is an object faded out."""
        if not suspects or self.is_published:
            return False
        if self.lossy:
            return True
        thin = self.thin(set(suspects))
        if len(thin) >= 4 and 2 * len(thin) > len(suspects):
            return True
        if not thin or len(self.values) > 256:
            return False
        offsets = {value: rgb_of(self.colour(value)) - rgb_of(background) for value in self.values}
        return any(_is_faded(offsets[rim], offsets[solid]) for rim in thin for solid in offsets if solid not in thin)


def _is_faded(rim: np.ndarray, solid: np.ndarray) -> bool:
    """Both are colours less the background's."""
    if not VISIBLE <= abs(rim).max() < abs(solid).max():
        return False
    return bool(abs(rim - solid * abs(rim).max() / abs(solid).max()).max() <= 8)


def decode(path: Path, reading: Reading) -> Regions | np.ndarray:
    """The file's regions; or its labels, if it has the DAVIS palette, which leaves nothing open."""
    if plain := plain_indices(path):
        return _paletted(*plain, b"", path, reading)
    refuse_polygons(path)
    with open_image(path) as image:
        if image.mode == "1" and not image.has_transparency_data:
            return _paletted(np.array(image, np.uint8), _BLACK_AND_WHITE, b"", path, reading)
        if image.mode == "P":
            image.apply_transparency()
            rgba = np.array(image.getpalette("RGBA"), np.uint8).reshape(-1, 4)
            return _paletted(np.array(image), rgba[:, :3].tobytes(), rgba[:, 3].tobytes(), path, reading)
        pixels = _numbers(image, path, reading) if image.mode[0] in "IF" else _values(image)
        return Regions(pixels, lossy=image.format == "JPEG")


def _paletted(indices: np.ndarray, palette: bytes, alphas: bytes, path: Path, reading: Reading) -> Regions | np.ndarray:
    is_davis = len(palette) > 3 and _DAVIS_START.startswith(palette[: len(_DAVIS_START)]) and 0 not in alphas[1:255]
    if is_davis and reading.palette != "colours" and reading.value_255 != "object":
        return indices
    rgb = np.frombuffer(palette.ljust(768, b"\0"), np.uint8).reshape(256, 3)
    alpha = np.frombuffer(alphas.ljust(256, b"\xff"), np.uint8)
    colours = tuple(np.where(alpha, pack(rgb), np.int32(TRANSPARENT)).tolist())
    regions = Regions(indices, colours, is_published=palette.startswith(_YOUTUBE_VOS_START))
    if reading.palette == "indices":
        return regions
    is_grey = palette[0::3] == palette[1::3] == palette[2::3]
    reaches_threshold = reading.threshold is not None and max(palette, default=0) >= reading.threshold
    is_grey_image = is_grey and (len(set(palette)) > 16 or reaches_threshold)
    fades = len(set(alpha[regions.values])) > 2 and _has_soft_alpha(Regions(alpha[indices]))
    if reading.palette == "colours" or is_grey_image or fades or _background_is_elsewhere(regions, path, reading):
        return Regions(_blend(rgb[indices, 0] if is_grey else pack(rgb)[indices], alpha[indices]))
    return regions


def _background_is_elsewhere(regions: Regions, path: Path, reading: Reading) -> bool:
    """Whether the background has another index than 0, as when an image editor chose the indices."""
    colours = {index: regions.colour(index) for index in regions.values}
    blank = [index for index, value in colours.items() if value == TRANSPARENT]
    stated = [index for index, value in colours.items() if hex_of(value) == reading.background]
    if blank or stated:
        return (stated or blank) != [0]
    black = [index for index, value in colours.items() if value == BLACK]
    if not black or 0 in black:
        return False
    border = values_in(border_of(regions.pixels))
    if 0 in border and any(index in border for index in black):
        raise InputError(
            f"{path}: the background could be index 0, which is {hex_of(colours[0])}, or black, which is index "
            f"{black[0]}. Set {setting_text('palette', 'indices')} or {setting_text('palette', 'colours')}."
        )
    return 0 not in border


def _numbers(image: Image.Image, path: Path, reading: Reading) -> np.ndarray:
    """A 16-bit, 32-bit or floating-point image, in the range of a byte."""
    pixels = np.asarray(image)
    opaque = pixels != image.info.get("transparency", np.nan)
    pixels = np.where(opaque, pixels, 0)
    if reading.threshold is not None and pixels.max() > 255:
        pixels = (pixels // 256).clip(0, 255)
    elif reading.threshold is not None and pixels.max() <= 1 and image.mode == "F":  # probabilities
        pixels = (pixels * 255).round()
    pixels = np.where(pixels == 65535, WHITE, pixels)
    if (unfit := pixels[pixels != pixels.clip(0, 255).round()]).size:
        raise InputError(
            f"{path}: holds the value {unfit.max()}, but object ids are whole numbers up to {MAX_OBJECTS}. "
            f"Renumber the objects; or for one soft-edged object, set {setting_text('threshold', 128)}."
        )
    return _blend(pixels.astype(np.uint8), opaque.astype(np.uint8))


def _values(image: Image.Image) -> np.ndarray:
    is_grey = image.mode in ("1", "L", "LA")
    if not image.has_transparency_data:
        return np.asarray(image.convert("L")) if is_grey else pack(np.asarray(image.convert("RGB")))
    rgba = np.asarray(image.convert("RGBA"))
    return _blend(rgba[..., 0] if is_grey else pack(rgba[..., :3]), rgba[..., 3])


def _blend(values: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Values and their opacity as one image."""
    levels = Regions(alpha)
    if _has_soft_alpha(levels):
        return alpha  # the shape is in the opacity, and needs a threshold
    is_unset = levels.values == [0] and values.min() < values.max()  # a picture whose writer left alpha at zero
    return values if is_unset or 0 not in levels.values else np.where(alpha, values, np.int32(TRANSPARENT))


def _has_soft_alpha(levels: Regions) -> bool:
    return levels.is_soft(levels.values[1:-1])
