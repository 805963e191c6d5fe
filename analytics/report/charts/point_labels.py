"""The placement of a scatter plot's labels, which Plotly does not keep apart."""

from collections.abc import Sequence
from unicodedata import east_asian_width

import numpy as np

from ...core.arrays import Floats

_MARKER_RADIUS, _HALF_LINE_HEIGHT, _CHARACTER_WIDTH = 7, 7, 7  # pixels
_PASS_COUNT = 3
# Plotly's text positions in order of preference, each with its direction from the point.
_DIRECTIONS = frozendict(
    {
        "middle right": (1, 0),
        "middle left": (-1, 0),
        "top center": (0, 1),
        "bottom center": (0, -1),
        "top right": (1, 1),
        "bottom right": (1, -1),
        "top left": (-1, 1),
        "bottom left": (-1, -1),
    }
)


def _list_boxes(point: Floats, label: str) -> Floats:
    """Return [directions, 2, 2]: the lower and the upper corner of `label` in each direction from `point`."""
    width = _CHARACTER_WIDTH * sum(2 if east_asian_width(character) == "W" else 1 for character in label)
    half_size = np.array([width / 2, _HALF_LINE_HEIGHT])
    centres = point + np.array(list(_DIRECTIONS.values())) * (half_size + _MARKER_RADIUS)
    return np.stack([centres - half_size, centres + half_size], axis=1)


def choose_label_positions(points: Floats, labels: Sequence[str]) -> list[str]:
    """Return the text position of each of `labels` that overlaps others least. `points` are [labels, 2], in pixels."""
    markers = np.stack([points - _MARKER_RADIUS, points + _MARKER_RADIUS], axis=1)
    candidates, choices = list(map(_list_boxes, points, labels, strict=True)), dict[int, int]()
    for index in [*range(len(labels))] * _PASS_COUNT:
        placed = [candidates[other][choice] for other, choice in choices.items() if other != index]
        obstacles, boxes = np.array([*markers, *placed]), candidates[index][:, None]
        sides = np.minimum(boxes[:, :, 1], obstacles[:, 1]) - np.maximum(boxes[:, :, 0], obstacles[:, 0])
        choices[index] = int(sides.clip(0).prod(axis=2).sum(axis=1).round().argmin())
    return [list(_DIRECTIONS)[choices[index]] for index in range(len(labels))]
