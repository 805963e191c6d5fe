"""The best threshold on a numeric field.

Gain is convex between class boundaries, so evaluating every cut finds the same one as C5.0, which skips the others. An
order is processed in chunks, which keeps the scratch arrays in the L1 cache.
"""

import math

from ...core.arrays import Floats
from ...jit.decorators import jit_force_inline, jit_inline, jit_no_refcount, signed, unsigned
from ...jit.intrinsics import cast_to_bits, cast_to_float, prefetch_item
from .entropy import BITS_PER_NAT, compute_information, sum_counts, xlogx
from .layout import WEIGHT_TOLERANCE, Records, ThresholdWorkspace, UInts

CHUNK_SIZE = 512
_TIE_TOLERANCE = 1e-10  # in bits per row


@jit_force_inline
def _list_cuts(
    order: UInts, begin: int, count0: float, count1: float, workspace: ThresholdWorkspace
) -> tuple[int, float, float]:
    """Write to `workspace` the position of each cut in the chunk at `begin`, and the two class counts below it.

    `count0` and `count1` are the class counts before the chunk. Return the number of cuts and the counts after it.
    """
    counts0 = workspace.float_buffers[0]
    counts1 = workspace.float_buffers[1]
    positions = workspace.index_buffers[0]
    weights = workspace.signed_weights
    cut_count = unsigned(0)
    for position in range(unsigned(begin), unsigned(min(begin + CHUNK_SIZE, len(order)))):
        entry = order[position]
        counts0[cut_count], counts1[cut_count], positions[cut_count] = count0, count1, position
        cut_count += unsigned(entry & 1)
        weight = weights[entry >> 1]
        weight0 = weight if weight > 0 else 0.0
        count0 += weight0
        count1 += weight0 - weight
    return signed(cut_count), count0, count1


@jit_force_inline
def _bound_gains(counts0: Floats, counts1: Floats, bounds: Floats, total0: float, total1: float) -> float:
    """Write to `bounds` a tight, logarithm-free upper bound on each cut's gain, and return the maximum.

    `counts0` and `counts1` are the class counts below each cut, and `total0` and `total1` those of the node. A cell
    with observed weight o and expected weight e adds at most (o − e)² / (e + min(e, o)) nats.
    """
    rate = total0 / (total0 + total1)
    max_bits = 0
    for cut in range(len(counts0)):
        low_weight = counts0[cut] + counts1[cut]
        expected = rate * low_weight
        excess = counts0[cut] - expected
        shortfall = excess if excess < 0 else 0.0
        a, b = 2 * expected + shortfall, 2 * (total1 - low_weight + expected) + shortfall
        c, d = 2 * (low_weight - expected) + shortfall - excess, 2 * (total0 - expected) + shortfall - excess
        bound = abs(BITS_PER_NAT * excess * excess * ((a + b) * c * d + (c + d) * a * b) / (a * b * c * d))
        bounds[cut] = bound
        # positive floats order as their bit patterns, and an integer max vectorizes
        max_bits = max(max_bits, cast_to_bits(bound))
    return cast_to_float(max_bits)


@jit_no_refcount
def _find_two_class_cut(
    order: UInts, known_counts: Floats, min_weight: float, workspace: ThresholdWorkspace
) -> tuple[float, int, float, int]:
    """Return the best cut's gain times weight, its position in `order`, the weight below it, and the number of cuts.

    `known_counts` are the class counts of the rows in `order`. A cut must leave `min_weight` on each side. The position
    is -1 if no cut has a gain.
    """
    total0, total1 = known_counts[0], known_counts[1]
    weight, node_information = total0 + total1, compute_information(known_counts)
    counts0 = workspace.float_buffers[0]
    counts1 = workspace.float_buffers[1]
    bounds = workspace.float_buffers[2]
    chunks = workspace.chunks
    chunk_count = (len(order) + CHUNK_SIZE - 1) // CHUNK_SIZE
    best_gain, best_position, best_low_weight, cut_count, tolerance = 0.0, -1, 0.0, 0, _TIE_TOLERANCE * weight
    count0, count1, top_chunk, loaded_chunk, start, end = 0.0, 0.0, 0, -1, 0, 0

    # Bound the gain of every chunk, search the chunk with the highest bound, then any whose bound could still win.
    for step in range(2 * chunk_count + 1):
        is_bounding = step < chunk_count
        chunk = step if is_bounding else top_chunk if step == chunk_count else step - chunk_count - 1
        if is_bounding:
            chunks[chunk, 0], chunks[chunk, 1] = count0, count1
        elif chunks[chunk, 2] <= max(best_gain - tolerance, 0.0):
            continue
        if chunk != loaded_chunk:
            end, count0, count1 = _list_cuts(order, chunk * CHUNK_SIZE, chunks[chunk, 0], chunks[chunk, 1], workspace)
            start, loaded_chunk = 0, chunk
            while start < end and counts0[start] + counts1[start] < min_weight:
                start += 1
            while start < end and weight - counts0[end - 1] - counts1[end - 1] < min_weight:
                end -= 1
            chunks[chunk, 2] = _bound_gains(counts0[start:end], counts1[start:end], bounds[start:end], total0, total1)
        if is_bounding:
            cut_count += end - start
            top_chunk = chunk if chunks[chunk, 2] > chunks[top_chunk, 2] else top_chunk
            continue
        cut, next_cut = start, start
        while cut < end - 1 and bounds[unsigned(cut)] < chunks[chunk, 2]:
            cut += 1
        while cut < end:
            a, b = counts0[unsigned(cut)], counts1[unsigned(cut)]
            gain = node_information + xlogx(a) + xlogx(b) + xlogx(total0 - a) + xlogx(total1 - b)
            gain -= xlogx(a + b) + xlogx(weight - a - b)
            position = signed(workspace.index_buffers[0, unsigned(cut)])
            if gain > best_gain + tolerance or (gain > best_gain - tolerance and position < best_position):
                best_gain, best_position, best_low_weight = gain, position, a + b
            bounds[unsigned(cut)] = -1.0
            while next_cut < end and bounds[unsigned(next_cut)] < best_gain - tolerance:
                next_cut += 1
            cut = next_cut
        chunks[chunk, 2] = 0.0
    return best_gain, best_position, best_low_weight, cut_count


@jit_no_refcount
def _find_multiclass_cut(
    order: UInts, cases: Records, known_counts: Floats, min_weight: float, workspace: ThresholdWorkspace
) -> tuple[float, int, float, int]:
    """Return the same as `_find_two_class_cut`, for any number of classes.

    Only the entropy terms of the classes that occur between two cuts are recomputed.
    """
    low_counts, terms, last_change = workspace.class_buffers[1], workspace.class_buffers[2], workspace.last_change
    changed_counts = workspace.float_buffers[0]
    changed_terms = workspace.float_buffers[1]
    cut_weights = workspace.float_buffers[2]
    cut_terms = workspace.float_buffers[3]
    positions = workspace.index_buffers[0]
    changes_before = workspace.index_buffers[1]
    changed_labels = workspace.index_buffers[2]
    weight = sum_counts(known_counts)
    for label in range(len(known_counts)):
        low_counts[label], terms[label] = 0.0, xlogx(known_counts[label])
    best_gain, best_position, best_low_weight, cut_count, tolerance = 0.0, -1, 0.0, 0, _TIE_TOLERANCE * weight
    low_weight, term_sum = 0.0, xlogx(weight)

    for begin in range(0, len(order), CHUNK_SIZE):
        for label in range(len(known_counts)):
            last_change[label] = -1
        chunk_cuts, change_count, first_change = 0, 0, 0
        for position in range(unsigned(begin), unsigned(min(begin + CHUNK_SIZE, len(order)))):
            entry = order[position]
            slot = unsigned(chunk_cuts)
            cut_weights[slot], positions[slot], changes_before[slot] = low_weight, position, change_count
            chunk_cuts += entry & 1
            first_change = max(first_change, change_count & -(entry & 1))
            case = cases[entry >> 1]
            change = last_change[case.label]
            is_new = signed(change < first_change)
            change += (change_count - change) & -is_new
            change_count += is_new
            last_change[case.label] = change
            low_weight += case.weight
            low_counts[case.label] += case.weight
            changed_counts[unsigned(change)], changed_labels[unsigned(change)] = low_counts[case.label], case.label

        for change in range(change_count):
            changed_terms[change] = known_counts[changed_labels[change]] - changed_counts[change]
        for change in range(change_count):
            changed_terms[change] = xlogx(changed_counts[change]) + xlogx(changed_terms[change])
        for cut in range(chunk_cuts):
            cut_terms[cut] = xlogx(cut_weights[cut]) + xlogx(weight - cut_weights[cut])
        term_sums = changed_counts
        term_sums[0] = term_sum
        for change in range(change_count):
            term_sum += changed_terms[change] - terms[changed_labels[change]]
            terms[changed_labels[change]] = changed_terms[change]
            term_sums[change + 1] = term_sum
        for cut in range(chunk_cuts):
            if cut_weights[cut] >= min_weight and weight - cut_weights[cut] >= min_weight:
                cut_count += 1
                gain = term_sums[changes_before[cut]] - cut_terms[cut]
                if gain > best_gain + tolerance:
                    best_gain, best_position, best_low_weight = gain, signed(positions[cut]), cut_weights[cut]
    return best_gain, best_position, best_low_weight, cut_count


@jit_inline
def score_threshold(
    order: UInts,
    cases: Records,
    values: Floats,
    counts: Floats,
    min_cases: float,
    workspace: ThresholdWorkspace,
    score: Records,
) -> None:
    """Write a numeric field's best threshold to `score`, for `penalize_threshold`; nothing if no threshold gains.

    `order` sorts the node's `cases` by the field, `values` is the field's column, and `counts` are the node's class
    counts.
    """
    known_counts = workspace.class_buffers[0]
    for label in range(len(counts)):
        known_counts[label] = counts[label]
    missing_count = 0
    while missing_count < len(order) and not order[missing_count] & 1:
        case = cases[order[unsigned(missing_count)] >> 1]
        known_counts[case.label] -= case.weight
        missing_count += 1
    weight, known_weight = sum_counts(counts), sum_counts(known_counts)
    if known_weight < 2 * min_cases - WEIGHT_TOLERANCE or missing_count == len(order):
        return
    order = order[missing_count:]
    min_weight = max(min_cases, min(25.0, 0.1 * known_weight / len(counts))) - WEIGHT_TOLERANCE
    if len(counts) > 2:
        gain_bits, position, low_weight, cut_count = _find_multiclass_cut(
            order, cases, known_counts, min_weight, workspace
        )
    elif min(known_counts[0], known_counts[1]) > WEIGHT_TOLERANCE:
        gain_bits, position, low_weight, cut_count = _find_two_class_cut(order, known_counts, min_weight, workspace)
    else:
        return
    if position <= 0:
        return
    branch_terms = xlogx(low_weight) + xlogx(known_weight - low_weight) + xlogx(weight - known_weight)
    score.gain, score.split_information = gain_bits, (xlogx(weight) - branch_terms) / weight
    score.branch_count, score.cut_count = 3, cut_count
    score.low_row, score.high_row = cases[order[position - 1] >> 1].row, cases[order[position] >> 1].row
    score.first_row, score.last_row = cases[order[0] >> 1].row, cases[order[-1] >> 1].row
    for row in (score.low_row, score.high_row, score.first_row, score.last_row):
        prefetch_item(values, row)


@jit_force_inline
def penalize_threshold(values: Floats, weight: float, score: Records) -> None:
    """Charge the choice among the cuts to the gain from `score_threshold`, and divide it by the node's `weight`.

    It is a later step so that its four scattered `values` are in the cache by then.
    """
    step_count = (values[score.last_row] - values[score.first_row]) / (values[score.high_row] - values[score.low_row])
    gain_bits = score.gain - math.log2(step_count if step_count < score.cut_count else float(score.cut_count))
    score.gain = gain_bits / weight if gain_bits > 0 else 0.0
