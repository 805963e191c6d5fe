"""Heuristic defaults for the target column and the class of interest."""

import re

import numpy as np
import pandas as pd

from ..limits import MAX_CLASSES
from ..schema import factorize_labels
from .identifiers import has_id_role, sample_column, split_words

_MIN_POSITIVE_ROWS = 50
_QUANTITY_PENALTY = 100  # ranks a quantity below every column of classes
_NAMED_TARGET = re.compile(r"^(target|label|class|classes|y|outcome|response|目标|标签)$|\b(target|label)\b|目标变量")
_OUTCOME = re.compile(
    r"\b(churn|attrit|exited|default|fraud|surviv|delinq|dlq|bad\b|left\b|leave|cancel|respon|convert|diagnos|approv"
    r"|lost\b|lapsed|overdue)"
    r"|流失|违约|逾期|欺诈|还款|离网|离职|退订|好坏|坏账|坏客户|响应|患病"
)
_VAGUE_OUTCOME = re.compile(
    r"\b(class|status|result|outcome|risk|species|type|category)\b|类别|类型|分类|结果|状态|是否"
)
_NON_TARGET_NAME = re.compile(r"\b(sex|gender|marital|fold|split|partition)\b|性别|婚")
# A target whose name is a bad event, or says that none happened.
_EVENT_NAME = re.compile(
    r"\b(is|has|was|will|ever)?(churn|attrit|exit|default|fraud|delinq|dlq|overdue|lapse|cancel|terminat|unsubscrib"
    r"|charged? ?off|writ(e|ten) ?off|bankrupt|(bad|lost|left|leave|leaver)(flag|ind|user|customer|loan|debt)?s?\b)"
    r"|流失|违约|逾期|欺诈|离网|离职|退订|退保|销户|坏账|坏客户|坏样本|不良"
)
_RETENTION_NAME = re.compile(r"\b(retain|retention|stay|repaid)|按期|按时|留存")
NEGATION = re.compile(r"\b(not?|non|never|without)\b(?!$)|未(?!来)|没有?|无|非")
_GOOD_NAME = re.compile(r"\b(good|paid)|正常|好坏")
YES_VALUES = ("yes", "y", "true", "t", "1", "是", "有", "pos", "positive")
NO_VALUES = ("no", "n", "false", "f", "0", "否", "无", "neg", "negative")
_EVENT = re.compile(
    r"^(churn|attrit|exit|default|fraud|bad|left|lost|cancel|charged off|late|delinq|died|dead|malign|spam|fail)"
    r"|^(流失|已流失|违约|逾期|欺诈|离网|坏)"
)


def _count_classes(column: pd.Series) -> int:
    """Return the number of classes in `column`, or 0 if it cannot be a target without preparation."""
    values = sample_column(column).dropna()
    if pd.api.types.is_datetime64_any_dtype(column) or len(values) < len(sample_column(column)) / 2:
        return 0
    if pd.api.types.is_float_dtype(values) and not (values == values.round()).all():
        return 0
    count = values.nunique()
    return count if 2 <= count <= min(MAX_CLASSES, max(2, len(values) / 2)) else 0


def _score_target_name(name: object, column_index: int, column_count: int) -> float:
    """Score how strongly a column's `name` and `column_index` indicate the target."""
    words = split_words(name)
    name_scores = (
        (6, _OUTCOME.search(words)),
        (5, _NAMED_TARGET.search(words)),
        (3, _VAGUE_OUTCOME.fullmatch(words)),
        (2, _VAGUE_OUTCOME.search(words)),
    )
    name_score = next((score for score, match in name_scores if match), 0)
    return (
        name_score
        + (2.5 if column_index == column_count - 1 else 1 if column_index == 0 else 0)
        - 3 * bool(_NON_TARGET_NAME.search(words))
    )


def _is_quantity(column: pd.Series) -> bool:
    """Return whether `column` holds varying numbers in most rows, and is no ID."""
    if not pd.api.types.is_any_real_numeric_dtype(column):
        return False
    sample = sample_column(column)
    return sample.notna().mean() >= 0.5 and sample.nunique() > 1 and not has_id_role(column, "number", True)


def suggest_target(frame: pd.DataFrame, allow_quantities: bool = True) -> str | None:
    """Return the likeliest target in `frame`, or None: a column with few classes, by its name and position.

    With `allow_quantities`, a column of many numbers qualifies if it is named as the target, or if no other does.
    """
    best, best_score = None, -np.inf
    name_scores = [
        _score_target_name(name, column_index, frame.shape[1]) for column_index, name in enumerate(frame.columns)
    ]
    for column_index in sorted(range(frame.shape[1]), key=lambda index: (-name_scores[index], -index)):
        if name_scores[column_index] + 2 <= best_score:
            break
        column = frame.iloc[:, column_index]
        class_count = _count_classes(column)
        is_numeric = pd.api.types.is_any_real_numeric_dtype(column)
        if not class_count or (is_numeric and class_count > (30 if name_scores[column_index] >= 5 else 10)):
            if not (allow_quantities and _is_quantity(column)):
                continue
            score = name_scores[column_index] - (
                0 if _NAMED_TARGET.search(split_words(column.name)) else _QUANTITY_PENALTY
            )
        else:
            score = name_scores[column_index] + (
                2 if class_count == 2 else 0 if is_numeric or class_count > 30 else 0.75
            )
        if score > best_score:
            best, best_score = str(column.name), score
    return best


def suggest_positive_band(bands: pd.Series) -> str:
    """Return the highest of the ordered `bands`, or the lowest if that has under half as many rows."""
    counts = np.bincount(bands.cat.codes)
    return str(bands.cat.categories[0 if 2 * counts[0] < counts[-1] else -1])


def suggest_positive(labels: pd.Series) -> str:
    """Return the class of interest in `labels`: the adverse event that a class or the column's name denotes.

    Otherwise it is the rarer of two classes, or the affirmative one in a near tie. Among more classes, it is the rarest
    that has `_MIN_POSITIVE_ROWS` rows.
    """
    codes, names, _ = factorize_labels(labels, sort=True)
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    present = sorted(np.flatnonzero(counts), key=lambda code: (counts[code], -code))
    if events := [code for code in present if _EVENT.search(split_words(names[code]))]:
        return names[events[0]]
    words = split_words(labels.name)
    if len(present) == 2 and not _GOOD_NAME.search(words):
        yes, no = (
            [code for code in present if names[code].strip().lower() in flags] for flags in (YES_VALUES, NO_VALUES)
        )
        is_retention = bool(_RETENTION_NAME.search(words))
        if is_retention or _EVENT_NAME.search(words):
            event = no if is_retention != bool(NEGATION.search(words)) else yes
            if len(event) == 1:
                return names[event[0]]
        elif len(yes) == 1 and (counts[yes[0]] <= 0.6 * counts.sum() or _OUTCOME.search(words)):
            return names[yes[0]]
    frequent = [code for code in present if counts[code] >= _MIN_POSITIVE_ROWS] if len(present) > 2 else []
    return names[(frequent or present)[0]]
