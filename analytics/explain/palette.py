"""The colours that charts and tree drawings share."""

from collections.abc import Sequence

# Okabe and Ito's palette, which is safe for colour-blind readers.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999")
BLUE, ORANGE, GREY = PALETTE[0], PALETTE[1], PALETTE[7]
RED = "#C62828"  # reserved for a rule that failed on the holdout
DIVERGING_SCALE = (BLUE, "#AAB0B6", ORANGE)  # below, at and above the average
SEQUENTIAL_SCALE = ("#F2D95C", "#7AC68A", "#2B9DB0", "#2F62A8", "#55308D")  # from light to dark


def interpolate_colour(scale: Sequence[str], position: float) -> str:
    """Return the colour at `position`, in [0, 1], on a `scale` of evenly spaced #RRGGBB colours."""
    offset = position * (len(scale) - 1)
    index = min(int(offset), len(scale) - 2)
    channels = zip(bytes.fromhex(scale[index][1:]), bytes.fromhex(scale[index + 1][1:]), strict=True)
    return "#" + bytes(round(start + (end - start) * (offset - index)) for start, end in channels).hex().upper()


def assign_class_colours(class_count: int, positive: int) -> list[str]:
    """Return a colour per class: orange for the class at index `positive`, and for no other."""
    others = [colour for colour in PALETTE if colour != ORANGE]
    return [
        ORANGE if index == positive else others[(index - (index > positive)) % len(others)]
        for index in range(class_count)
    ]


def assign_ordered_colours(class_count: int) -> list[str]:
    """Return a colour per ordered class, darker for each higher one."""
    return [interpolate_colour(SEQUENTIAL_SCALE, index / max(class_count - 1, 1)) for index in range(class_count)]
