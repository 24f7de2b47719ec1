"""Occupancy maps, as ROS's map_server saves them."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from hil import documents
from hil.arrays import Flags, Floats
from hil.errors import InputError
from hil.settings import ExistingPath, Settings
from hil.units import Angle, Length, Share, Size

MAX_CELLS = 64_000_000
# What map_saver writes for unknown space, whatever thresholds it then declares.
UNKNOWN_GREY = 205


class MapFile(Settings):
    model_config = Settings.model_config | {"extra": "ignore"}

    image: ExistingPath
    resolution: Size
    origin: tuple[Length, Length, Angle]
    negate: bool = False
    occupied_thresh: Share = 0.65
    free_thresh: Share = 0.196
    mode: Literal["trinary", "scale", "raw"] = "trinary"


@dataclass(frozen=True)
class Occupancy:
    """Cells by [row, column], row 0 at the origin. A cell that is not known to be free is solid."""

    free: Flags
    occupied: Flags
    resolution: float
    origin: tuple[float, float, float]

    def _axes(self) -> Floats:
        cos, sin = math.cos(self.origin[2]), math.sin(self.origin[2])
        return np.array([[cos, sin], [-sin, cos]])

    def to_world(self, cells: Floats) -> Floats:
        """Positions of (column, row) coordinates; whole numbers are cell corners."""
        return np.asarray(cells * self.resolution @ self._axes() + self.origin[:2])

    def is_free(self, points: Floats) -> Flags:
        column, row = np.floor((points - self.origin[:2]) @ self._axes().T / self.resolution).astype(int).T
        rows, columns = self.free.shape
        inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        return np.asarray(inside & self.free[row.clip(0, rows - 1), column.clip(0, columns - 1)])

    def outline(self) -> Floats:
        """The border of free space, with cell edges in a line joined into one piece."""
        padded = np.pad(self.free, 1)
        across, upright = _runs(padded), _runs(padded.T)[:, [1, 0, 3, 2]]
        ends = self.to_world(np.concatenate([across, upright]).reshape(-1, 2)).reshape(-1, 4)
        return np.column_stack([ends, np.zeros(len(ends))])


def _runs(padded: Flags) -> Floats:
    border = (padded[1:] != padded[:-1]).view(np.int8)
    rows, columns = np.nonzero(np.diff(border, axis=1))
    return np.column_stack([columns[::2], rows[::2], columns[1::2], rows[::2]]).astype(float)


def load_map(path: Path) -> Occupancy:
    if path.suffix.lower() in (".pgm", ".png", ".bmp"):
        raise InputError(f"{path} is a map's image. Give the YAML file that states its resolution and origin.")
    described = documents.read(path).validate(MapFile)
    grey, opaque = _pixels(described.image)
    levels = np.arange(256)
    if described.mode == "raw":
        chance = np.where(levels <= 100, levels / 100, np.nan)
    else:
        chance = levels / 255 if described.negate else 1 - levels / 255
    if described.mode == "trinary" and not described.negate:
        chance[UNKNOWN_GREY] = np.nan
    free = (chance < described.free_thresh)[grey] & opaque
    occupied = (chance > described.occupied_thresh)[grey] & opaque
    return Occupancy(free[::-1], occupied[::-1], described.resolution, described.origin)


def _pixels(path: Path) -> tuple[np.ndarray, Flags]:
    from PIL import Image

    too_large = InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path)
        with image:
            if image.width * image.height > MAX_CELLS:
                raise too_large
            if image.mode.startswith("I"):
                return (np.asarray(image) >> 8).astype(np.uint8), np.ones(image.size[::-1], bool)
            pixels = np.asarray(image.convert("LA"))
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} as a map image: {error}") from error
    return pixels[..., 0], pixels[..., 1] == 255
