"""The gain lost by merging a group of categories with each of a range of others.

`CategoryWorkspace.columns` has a column per group, so that the loop over the others vectorizes. `columns[0]` holds the
class counts and the weight, and `columns[1]` their x·log x.
"""

from ...jit.decorators import jit_no_refcount
from .entropy import xlogx
from .layout import CategoryWorkspace

VECTOR_WIDTH = 4  # a range is rounded up to a multiple of this, so the columns need as much padding


@jit_no_refcount
def store_column(workspace: CategoryWorkspace, group: int) -> None:
    """Copy the class counts and the weight of `group` to `workspace.columns`."""
    class_count = workspace.counts.shape[1]
    for row in range(class_count + 1):
        count = workspace.counts[group, row] if row < class_count else workspace.groups[group].weight
        workspace.columns[0, row, group] = count
        workspace.columns[1, row, group] = xlogx(count) if count > 0 else 0.0


@jit_no_refcount
def compute_merge_losses(workspace: CategoryWorkspace, group: int, start: int, end: int) -> None:
    """Write to `workspace.losses[start:end]` the gain lost by merging `group` with each of those groups."""
    class_count, size = workspace.counts.shape[1], (end - start + VECTOR_WIDTH - 1) & -VECTOR_WIDTH
    losses, information = workspace.losses[start:], workspace.groups[group].information
    for other in range(size):
        losses[other] = -information
    for row in range(class_count + 1):
        count, sign = workspace.columns[0, row, group], -1.0 if row < class_count else 1.0
        if count > 0:  # a class that `group` lacks adds nothing
            counts, terms = workspace.columns[0, row][start:], workspace.columns[1, row][start:]
            for other in range(size):
                losses[other] += sign * (xlogx(count + counts[other]) - terms[other])
