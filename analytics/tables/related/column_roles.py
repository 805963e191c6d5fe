"""What the columns of a related table hold: dates, codes or an outcome. The proposals rest on these."""

import re

import numpy as np
import pandas as pd

from ..inference.identifiers import classify_id, is_row_id_column, sample_column, split_words
from ..schema import Field

_CODE_NAME = re.compile(r"\b(id|code|key|no|nr|zip|zipcode|postcode|sku)$|^id\b|(号|码|标识)$")
_CALENDAR_NAME = re.compile(r"^(year|month|quarter|week|day|period|年|年份|月|月份|季度|账期)$")
_MONTH_NAME = re.compile(r"^(?!.*\b(per|last|this|term)\b).*\b(month|mth)( (id|no|num|number))?$|月份$")
_BIRTH_NAME = re.compile(r"birth|born|\bdob\b|出生|生日")
_SCHEDULED_NAME = re.compile(r"expir|matur|\bdue\b|until|renew|contract end|到期|有效期|应还|截止")
_PAST_NAME = re.compile(r"\b(last|latest|actual|past|expired|renewed|matured)\b|最近|最后|上次|实际")
_START_NAME = re.compile(
    r"\b(join|sign ?(ed )?up|open|start|creat|regist|enrol|activat|acqui|since)|入网|注册|开户|开通|入职|加入"
)
_TIME_NAME = re.compile(
    r"^(?!.*\b(per|to date)\b)(.*\b(date|datetime|timestamp)\b"
    r"|(.* )?(time|day|month|period|dt|ts|at|on|ym|yyyymm(dd)?)( (id|key|no|utc|ms))?$|created$|updated$)"
    r"|日期|时间|月份|账期|年月|日$"
)
_ROW_DATE_NAME = re.compile(
    r"^(date|day|month|period|time|timestamp|ts|dt|日期|时间|月份|账期|年月)$|snapshot|as of|统计"
)
_LEAVING_NAME = re.compile(
    r"\b(is |has )?(churn|attrit|exit|default|fraud|delinq|lapse|cancel|terminat|unsubscrib|closed|charged? ?off"
    r"|(bad|lost|left|leave|leaver|leaving)s?\b)|流失|违约|逾期|欺诈|离网|离职|退订|退保|销户|坏账|坏客户|不良"
)
_TARGET_NAME = re.compile(r"^(target|label|class|y|outcome|response|status|目标|目标变量|标签)$")
_MIN_FILLED_SHARE = 0.95  # of the rows, for a column to date them
MIN_PLACEHOLDER_DATE = np.datetime64("2099-01-01")  # as 9999-12-31 stands for "not yet"


def has_compact_dates(column: pd.Series, digit_count: int) -> bool:
    """Return whether every number in `column` is like 202406 (`digit_count` 6) or like 20240630 (8)."""
    if not pd.api.types.is_any_real_numeric_dtype(column):
        return False
    numbers = sample_column(column).dropna().to_numpy(np.float64)
    if not len(numbers) or not (np.isfinite(numbers) & (numbers == np.rint(numbers))).all():
        return False
    months, days = np.divmod(numbers, 100) if digit_count == 8 else (numbers, 1)
    years, months = np.divmod(months, 100)
    is_valid = (years >= 1900) & (years < 2100) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    name = str(column.name)
    return bool(is_valid.all()) and (has_time_name(name) or not has_code_name(name))


def has_time_name(name: str) -> bool:
    return bool(_TIME_NAME.search(split_words(name)))


def has_birth_name(name: str) -> bool:
    return bool(_BIRTH_NAME.search(split_words(name)))


def has_start_name(name: str) -> bool:
    """Return whether the date column `name` says when a customer joined, which no later event overwrites."""
    words = split_words(name)
    return bool(_START_NAME.search(words)) and not _PAST_NAME.search(words) and not has_leaving_name(name)


def has_code_name(name: str) -> bool:
    return bool(_CODE_NAME.search(split_words(name)))


def is_identifier(column: pd.Series, field: Field) -> bool:
    """Return whether `column` identifies rows, customers or things, or numbers periods, so that no summary fits."""
    if field.kind == "number" and (has_code_name(field.name) or _CALENDAR_NAME.search(split_words(field.name))):
        return True
    if field.kind == "category" and has_code_name(field.name) and sample_column(column).nunique() > 20:
        return True
    return field.kind != "date" and (is_row_id_column(column) or classify_id(column) is not None)


def is_known_ahead(name: str) -> bool:
    """Return whether the date column `name` holds birthdays or deadlines, which record no later event."""
    words = split_words(name)
    return bool(_BIRTH_NAME.search(words) or (_SCHEDULED_NAME.search(words) and not _PAST_NAME.search(words)))


def is_filled(column: pd.Series) -> bool:
    """Return whether nearly every row has a value. A placeholder date is none."""
    values = sample_column(column)
    is_present = values < MIN_PLACEHOLDER_DATE if values.dtype.kind == "M" else values.notna()
    return bool(is_present.mean() >= _MIN_FILLED_SHARE)


def propose_date_column(frame: pd.DataFrame, names: tuple[str, ...]) -> str | None:
    """Return the likeliest of the date columns `names` to say when a row of `frame` happened."""

    def rank_column(name: str) -> tuple[bool, ...]:
        return is_filled(frame[name]), not is_known_ahead(name), bool(_ROW_DATE_NAME.search(split_words(name)))

    return max((name for name in names if not has_birth_name(name)), key=rank_column, default=None)


def find_period_column(frame: pd.DataFrame) -> str | None:
    """Return the first column of `frame` that is named as a calendar period and varies, as month numbers do."""
    for name, column in frame.items():
        words = split_words(name)
        is_month = _MONTH_NAME.search(words) and column.dropna().isin(range(1, 13)).all()
        if (is_month or _CALENDAR_NAME.search(words)) and column.nunique() > 1:
            return str(name)
    return None


def has_reason_name(name: str) -> bool:
    return bool(re.search("reason|原因", split_words(name)))


def has_leaving_name(name: str) -> bool:
    """Return whether `name`, of a table or a column, speaks of leaving or of defaulting."""
    return bool(_LEAVING_NAME.search(split_words(name)))


def find_outcome_column(frame: pd.DataFrame) -> str | None:
    """Return the last column of `frame` that is named as the target, or has two values and is named for leaving."""
    for name in reversed(frame.columns):
        is_named_target = bool(_TARGET_NAME.search(split_words(name)))
        if (is_named_target or has_leaving_name(name)) and frame[name].dtype.kind != "M":
            value_count = frame[name].nunique()
            if value_count == 2 or (value_count > 2 and is_named_target and split_words(name) != "status"):
                return str(name)
    return None
