"""The best split on a categorical or ordinal field.

Each category present at a node starts as a group of its own. Information, gains and losses are in bits times weight.
"""

import math

from ...core.arrays import Codes, Floats
from ...jit.decorators import jit_force_inline, jit_inline, jit_no_refcount, signed, unsigned
from .entropy import compute_information, compute_log_stirling, sum_counts, xlogx
from .layout import GROUPED, ORDINAL, WEIGHT_TOLERANCE, CategoryWorkspace, Records
from .merge_losses import compute_merge_losses, store_column

MAX_GROUPS = 5000  # with more dissimilar groups, pairs are not searched: their loss matrix would be too large
_NEVER_MERGED = 1 << 30
_TIE_TOLERANCE = 1e-10


@jit_force_inline
def _count_categories(
    codes: Codes, cases: Records, present_codes: Codes, level_count: int, workspace: CategoryWorkspace
) -> int:
    """Create a group for each category among `cases`, write its code to `present_codes`, and return their number.

    `codes` is the field's column. The class counts of the non-missing rows go to `workspace.class_buffers[0]`.
    """
    histogram, is_present, known_counts = workspace.histogram, workspace.is_present, workspace.class_buffers[0]
    row_cells = workspace.row_cells
    for index in range(len(cases)):  # a loop of its own, in which the scattered loads overlap
        row_cells[index] = codes[cases[index].row] + 1
    for index in range(len(cases)):
        case, cell = cases[index], row_cells[index]
        histogram[cell, case.label] += case.weight
        is_present[cell] = True
    for label in range(len(known_counts)):
        known_counts[label], histogram[0, label] = 0.0, 0.0
    present_count = 0
    for cell in range(1, level_count + 1):
        if is_present[cell]:
            is_present[cell] = False
            for label in range(len(known_counts)):
                workspace.counts[present_count, label] = histogram[cell, label]
                known_counts[label] += histogram[cell, label]
                histogram[cell, label] = 0.0
            workspace.groups[present_count].weight = sum_counts(workspace.counts[present_count])
            present_codes[present_count] = cell - 1
            present_count += 1
    return present_count


@jit_force_inline
def _add_group(counts: Floats, groups: Records, group: int, other: int) -> None:
    """Add the class counts and weight of `other` to `group`."""
    for label in range(counts.shape[1]):
        counts[group, label] += counts[other, label]
    groups[group].weight += groups[other].weight


@jit_no_refcount
def _summarize_groups(counts: Floats, groups: Records, group_count: int, min_cases: float) -> tuple[float, float, int]:
    """Set the `information` of the first `group_count` groups.

    Return its sum, the sum of x·log x over the groups' weights, and the number of groups that hold `min_cases`.
    """
    information, weight_terms, large_count = 0.0, 0.0, 0
    for group in range(group_count):
        record = groups[group]
        term = xlogx(record.weight)
        record.information = term
        for label in range(counts.shape[1]):
            if counts[group, label] > 0:
                record.information -= xlogx(counts[group, label])
        information += record.information
        weight_terms += term
        large_count += record.weight >= min_cases
    return information, weight_terms, large_count


@jit_force_inline
def _merge_similar_groups(workspace: CategoryWorkspace, present_count: int) -> int:
    """Merge the groups whose class shares agree within 0.001, compact the remaining ones, and return their number."""
    counts, groups, kept_count = workspace.counts, workspace.groups, 0
    for group in range(present_count):
        target = 0
        while target < kept_count:
            group_weight, target_weight, label = groups[group].weight, groups[target].weight, 0
            while label < counts.shape[1]:
                if (
                    abs(counts[group, label] * target_weight - counts[target, label] * group_weight)
                    > 0.001 * group_weight * target_weight
                ):
                    break
                label += 1
            if label == counts.shape[1]:
                break
            target += 1
        if target < kept_count:
            _add_group(counts, groups, target, group)
            groups[group].merged_into, groups[group].merge_step = groups[target].original_index, 1
        else:
            for label in range(counts.shape[1]):
                counts[kept_count, label] = counts[group, label]
            groups[kept_count].weight = groups[group].weight
            groups[kept_count].original_index = group
            groups[group].merge_step = _NEVER_MERGED
            kept_count += 1
    return kept_count


@jit_force_inline
def _get_pair_index(group: int, later_group: int) -> int:
    """Return the pair's index in the packed triangular matrix `merge_losses`; requires `group` < `later_group`."""
    return later_group * (later_group - 1) // 2 + group


@jit_force_inline
def _find_cheapest_pair(
    workspace: CategoryWorkspace, group_count: int, margin: float, protected_weight: float
) -> tuple[int, int]:
    """Return the indices in `workspace.active` of the two groups whose merge loses the least gain.

    A later pair must win by more than `margin`. Two groups that both hold `protected_weight` are not merged. A group's
    losses with the later groups are computed on first use.
    """
    active, losses, loss_limit, best_pair = workspace.active, workspace.losses, math.inf, (0, 1)
    for index in range(group_count - 1):
        group = active[index]
        record = workspace.groups[group]
        if not record.has_losses:
            compute_merge_losses(workspace, group, active[index + 1], active[group_count - 1] + 1)
            for other_index in range(index + 1, group_count):
                workspace.merge_losses[_get_pair_index(group, active[other_index])] = losses[active[other_index]]
            record.has_losses, record.min_loss = True, -math.inf
        if record.min_loss < loss_limit:
            min_loss = math.inf
            for other_index in range(index + 1, group_count):
                loss = workspace.merge_losses[unsigned(_get_pair_index(group, active[other_index]))]
                min_loss = min(min_loss, loss)
                if (
                    loss < loss_limit
                    and min(record.weight, workspace.groups[active[other_index]].weight) < protected_weight
                ):
                    loss_limit, best_pair = loss - margin, (index, other_index)
            record.min_loss = min_loss
            if loss_limit <= 0:
                break
    return best_pair


@jit_inline
def _find_best_grouping(
    workspace: CategoryWorkspace,
    stirling_table: Floats,
    present_count: int,
    node_information: float,
    weight: float,
    unsplit_term: float,
    min_cases: float,
) -> tuple[float, float, float, int]:
    """Merge groups greedily; return the best grouping's gain, penalty, split information and last merge step.

    `node_information` is that of the non-missing rows, and `weight` is the node's. `unsplit_term` minus the sum of
    x·log x over the groups' weights is the split information.
    """
    information, weight_terms, large_count = _summarize_groups(
        workspace.counts, workspace.groups, present_count, min_cases
    )
    if not large_count or node_information - information <= 0:
        return 0.0, 0.0, 0.0, 0
    best = (node_information - information, 0.0, unsplit_term - weight_terms, 0)
    best_ratio = best[0] / best[2]
    groups, active, group_count = workspace.groups, workspace.active, _merge_similar_groups(workspace, present_count)
    if group_count < present_count:
        information, weight_terms, large_count = _summarize_groups(
            workspace.counts, workspace.groups, group_count, min_cases
        )
    for group in range(group_count):
        active[group], groups[group].has_losses = group, False

    step, binary_penalty = 1, compute_log_stirling(stirling_table, present_count, signed(2))
    penalty = compute_log_stirling(stirling_table, present_count, group_count)
    while True:
        ratio = (node_information - information - penalty) / (unsplit_term - weight_terms)
        if 2 <= group_count < present_count and ratio >= best_ratio - _TIE_TOLERANCE and (step > 1 or large_count >= 2):
            best, best_ratio = (node_information - information, penalty, unsplit_term - weight_terms, step), ratio
        if group_count <= 2 or group_count > MAX_GROUPS:
            return best
        penalty = compute_log_stirling(stirling_table, present_count, group_count - 1)
        # gain only decreases, and no later penalty is below both
        if node_information - information <= min(penalty, binary_penalty):
            return best
        for group in range(group_count if step == 1 else 0):
            store_column(workspace, group)
        index, other_index = _find_cheapest_pair(
            workspace, group_count, 1e-4 * weight, min_cases if large_count == 2 else math.inf
        )
        group, removed_group = active[index], active[other_index]
        first = groups[group]
        second = groups[removed_group]
        loss = workspace.merge_losses[_get_pair_index(group, removed_group)]
        large_count += int(first.weight + second.weight >= min_cases)
        large_count -= int(first.weight >= min_cases) + int(second.weight >= min_cases)
        weight_terms += xlogx(first.weight + second.weight) - xlogx(first.weight) - xlogx(second.weight)
        information += loss
        first.information += second.information + loss
        _add_group(workspace.counts, groups, group, removed_group)
        step += 1
        group_count -= 1
        groups[second.original_index].merged_into = first.original_index
        groups[second.original_index].merge_step = step
        first.has_losses = False
        for later in range(other_index, group_count):
            active[later] = active[later + 1]
        store_column(workspace, group)
        compute_merge_losses(workspace, group, signed(0), group)
        for earlier in range(index):
            record = groups[active[earlier]]
            if record.has_losses:
                loss = workspace.losses[active[earlier]]
                workspace.merge_losses[_get_pair_index(active[earlier], group)] = loss
                record.min_loss = min(record.min_loss, loss)


@jit_no_refcount
def _find_ordinal_cut(
    workspace: CategoryWorkspace, present_count: int, node_information: float, min_cases: float
) -> tuple[float, float, int]:
    """Return the best cut's penalized gain, the weight below it, and the number of present categories below it."""
    known_counts = workspace.class_buffers[0]
    low_counts = workspace.class_buffers[1]
    high_counts = workspace.class_buffers[2]
    for label in range(len(known_counts)):
        low_counts[label] = 0.0
    best_gain, best_low_weight, best_cut, cut_count = 0.0, 0.0, 0, 0
    for cut in range(1, present_count):
        for label in range(len(known_counts)):
            low_counts[label] += workspace.counts[cut - 1, label]
            high_counts[label] = known_counts[label] - low_counts[label]
        if min(sum_counts(low_counts), sum_counts(high_counts)) >= min_cases:
            cut_count += 1
            gain = node_information - compute_information(low_counts) - compute_information(high_counts)
            if gain > best_gain + _TIE_TOLERANCE * sum_counts(known_counts):
                best_gain, best_low_weight, best_cut = gain, sum_counts(low_counts), cut
    return best_gain - math.log2(max(cut_count, 1)), best_low_weight, best_cut


@jit_no_refcount
def score_categories(
    field_record: Records,
    codes: Codes,
    cases: Records,
    weight: float,
    min_cases: float,
    stirling_table: Floats,
    workspace: CategoryWorkspace,
    score: Records,
) -> None:
    """Write a field's best split to `score`, and the branch of each present category to `workspace.codes`.

    `codes` is the field's column, and `weight` the total weight of `cases`. With fewer than two categories present,
    `score` is unchanged.
    """
    present_codes = workspace.codes[0, field_record.workspace_offset :]
    branches = workspace.codes[1, field_record.workspace_offset :]
    present_count = _count_categories(codes, cases, present_codes, field_record.level_count, workspace)
    if present_count < 2:
        return
    min_cases -= WEIGHT_TOLERANCE
    known_weight = sum_counts(workspace.class_buffers[0])
    node_information = compute_information(workspace.class_buffers[0])
    unsplit_term = xlogx(weight) - xlogx(weight - known_weight)
    if field_record.kind == ORDINAL:
        gain, low_weight, cut = _find_ordinal_cut(workspace, present_count, node_information, min_cases)
        gain, split_information = gain / weight, unsplit_term - xlogx(low_weight) - xlogx(known_weight - low_weight)
        for group in range(present_count):
            branches[group] = group >= cut
        score.group_count, score.branch_count = 2, 3
    elif field_record.kind == GROUPED:
        gain, penalty, split_information, step = _find_best_grouping(
            workspace, stirling_table, present_count, node_information, weight, unsplit_term, min_cases
        )
        gain = gain / weight - penalty / known_weight
        score.group_count = 0
        for group in range(present_count):
            if step and workspace.groups[group].merge_step <= step:
                branches[group] = branches[workspace.groups[group].merged_into]
            else:
                branches[group] = score.group_count
                score.group_count += 1
        score.branch_count = score.group_count + (present_count < field_record.level_count)
    else:
        information, weight_terms, large_count = _summarize_groups(
            workspace.counts, workspace.groups, present_count, min_cases
        )
        gain = (node_information - information) / weight if large_count >= 2 else 0.0
        split_information = unsplit_term - weight_terms
        for group in range(present_count):
            branches[group] = present_codes[group]
        score.group_count, score.branch_count = field_record.level_count, field_record.level_count + 1
    score.gain, score.split_information, score.present_count = max(gain, 0.0), split_information / weight, present_count
