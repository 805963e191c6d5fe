"""Recognition of ID columns from their names and values."""

import re
from enum import IntEnum

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Indices
from ..kinds import Kind

_SAMPLE_ROWS = 20_000
_SAMPLE_VALUES = 300
MIN_CUSTOMERS = 10  # distinct values of a column that is named as a customer's ID
MIN_DISTINCT_IDS = 20  # distinct values of any other repeated ID
MIN_UNNAMED_IDS = 40  # distinct values of a repeated ID that only its values reveal

# The name patterns match the output of `split_words`.
_ROW_ID_NAME = re.compile(
    r"\b(id|uuid|guid|key|index|msisdn|imsi|imei|iccid|phone|rownames?|unnamed)\b|(customer|cust|user|client|member)id"
    r"|\b(row|account|acct|customer|cust|serial|order|card|policy|case) ?(no|num|number|nr)\b|^no$"
    r"|编号|编码|序号|号码|标识|工号|学号|卡号|账号|帐号|户号|单号|证号|流水号|手机号"
)
_PERSON = (
    "customer|cust|cus|cst|cliente?|clnt|kunden?|user|usr|member|mbr|subscriber|subscr|subs|borrower|debtor|obligor"
    "|applicant|patient|person|employee|emp|student|(?:card|policy|account)? ?holder|consumer|buyer|shopper|player"
    "|visitor|donor|household|party|subject|respondent|participant"
)
_BARE_PERSON = "customer|cust|client|user|member|subscriber|borrower|patient"
_ACCOUNT = "account|acct|acc|loan|contract|agreement|policy|card|subscription|application|case|device|sim|serv"
_SUFFIX = "id|uid|uuid|guid|identifier|key|no|nr|nbr|num|number|code|ref|reference|hash"
_CHINESE_SUFFIX = "(唯一)? ?(id|编号|编码|代码|号码?|标识|识别码|账号|帐号|卡号)"
_NAME_END = r"( (hash|hashed|masked|md5|enc|\d+))?$"
_CUSTOMER_NAME = re.compile(
    rf"(\b({_PERSON}) ?(unique )?({_SUFFIX})|\b(id|no|nr) ?({_PERSON})|^({_BARE_PERSON})"
    r"|\b(uid|cid|cif|ssn|openid)( no)?"
    rf"|\b(national|passport|tax) ?(id|no|number)|\bid ?card( no| number)?|\bsk id curr){_NAME_END}"
    rf"|(客户|用户|会员|顾客|借款人|申请人|持卡人|投保人|员工|学生|患者|客戶|用戶|會員)({_CHINESE_SUFFIX}|編號|$)"
    r"|身份证(号码?)?$|证件号|工号|学号"
)
_ACCOUNT_NAME = re.compile(
    rf"(\b({_ACCOUNT}) ?({_SUFFIX})|\bid ?({_ACCOUNT})|^(account|acct)|\b(imsi|imei|iccid|iban)){_NAME_END}"
    rf"|(账户|帐户|合同|合约|贷款|借据|保单|设备){_CHINESE_SUFFIX}|卡号|账号|帐号|户号"
)
_CONTACT_NAME = re.compile(
    rf"\b((tele|cell|mobile)?phone|mobile|tel|msisdn|e ?mail)( ?(no|nr|nbr|num|number|address|id))?{_NAME_END}"
    r"|(手机|电话|联系方式|邮箱)(号码?|地址)?$|^(用户|服务|业务)?号码$"
)
_PERSON_NAME = re.compile(rf"^(({_PERSON}|full) ?)?name$|姓名|(客户|用户|会员)名称?$")
_BARE_ID_NAME = re.compile(r"^(id|uuid|guid|pid|(unique|entity|panel) ?id|identifier|编号|标识|唯一标识)$")
_CATEGORY_NAME = re.compile(
    r"\b(zip|post|region|area|city|state|province|county|country|district|tract|location|branch|store|shop|outlet"
    r"|office|site|agent|manager|rep|dealer|merchant|vendor|supplier|product|prod|item|sku|upc|ean|barcode|plan|tariff"
    r"|package|offer|campaign|promo|channel|segment|categor|class|type|group|grade|model|industry|occupation|job"
    r"|dep(t|artment)|diag|icd|error|reason|status|version|route|flight|cell\b|tower|station)"
    r"|邮编|邮政|地区|区域|区划|区号|地市|城市|省|县|网点|机构|支行|门店|营业厅|经理|代理|商户|产品|商品|套餐|渠道|活动"
    r"|类型|类别|等级|型号|行业|职业|部门|基站|小区"
)
_QUANTITY_NAME = re.compile(
    r"\b(amount|amt|balance|income|salary|revenue|sales|price|cost|fee|charge|bill|spend|limit|value|total|asset|debt"
    r"|count|minute|calls|bytes|usage|score|age|tenure|time|date|day|week|month|year|hour|period|wave|step)s?\b"
    r"|\b(timestamp|ts|at)$|金额|余额|收入|额度|资产|费|价|数量|次数|时长|流量|年龄|时间|日期|月份|账期"
)

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w{2,}")
_PHONE = re.compile(
    r"(\+?86[ -]?)?1[3-9]\d[ -]?[\d*]{4}[ -]?\d{4}|\+\d[\d ().-]{7,}\d|(1[ .-])?\(?\d{3}[ ).-]+\d{3}[ .-]\d{4}"
    r"|\(?0\d{1,4}[ )-]+\d{3,4}[ -]?\d{3,4}"
)
_CONTACT_VALUE = re.compile(rf"{_EMAIL.pattern}|([^\d*]*[\d*]){{7}}.*")
_LONG_CODE = re.compile(r"[0-9a-fA-F-]{16,}[xX]?|[A-Za-z]{1,6}[_-]?\d{6,}|\d{10,}")
_SHORT_CODE = re.compile(r"[A-Za-z]{1,8}[_ -]?\d+|\d+-[A-Za-z]+")
_TIMESTAMP = re.compile(r"1\d{9}(\d{3})?|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d\d){1,3}")


class IdKind(IntEnum):
    """What an ID identifies, from the strongest evidence of a customer to the weakest."""

    CUSTOMER = 0
    ACCOUNT = 1
    CONTACT = 2  # a phone number or an e-mail address
    UNSPECIFIED = 3
    PERSON_NAME = 4


def split_words(name: object) -> str:
    """Return `name` as lower-case words: customerID and customer_id both give "customer id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\x00-\x7f])(?=[A-Za-z])", " ", str(name))
    return re.sub(r"[\W_]+", " ", spaced).strip().lower()


def sample_column(column: pd.Series) -> pd.Series:
    return column.iloc[:: len(column) // _SAMPLE_ROWS + 1]


def has_category_name(column: pd.Series) -> bool:
    """Return whether the name denotes something that many customers share, such as a region or a product."""
    return bool(_CATEGORY_NAME.search(split_words(column.name)))


def has_quantity_name(column: pd.Series) -> bool:
    return bool(_QUANTITY_NAME.search(split_words(column.name)))


def has_code_values(column: pd.Series) -> bool:
    """Return whether the column holds many short codes such as C017, which may be IDs or categories."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return False
    return (
        len(column.cat.categories) >= MIN_UNNAMED_IDS and _compute_match_share(_SHORT_CODE, column.cat.categories) > 0.9
    )


def is_id_column(column: pd.Series) -> bool:
    """Return whether the values identify rows or customers, whether or not they repeat or some are blank."""
    if is_row_id_column(column) or classify_id(column) is not None:
        return True
    head = column.iloc[:_SAMPLE_ROWS]
    if not pd.api.types.is_any_real_numeric_dtype(column) or has_quantity_name(column):
        return False
    return head.hasnans and is_row_id_column(head.dropna())


def has_id_role(column: pd.Series, kind: Kind, extended: bool) -> bool:
    """Return whether a column of type `kind` is an ID by default; `extended` is `Preparation.extended_id_detection`."""
    if kind in ("number", "date") and not pd.api.types.is_numeric_dtype(column):  # unique text, but a quantity
        return extended and kind == "number" and classify_id(column) is not None
    return is_id_column(column) if extended else is_row_id_column(column)


def is_row_id_column(column: pd.Series) -> bool:
    """Return whether `column` is unique text, unique long numbers, a sequence, or named as an ID and varied."""
    has_id_name = bool(_ROW_ID_NAME.search(split_words(column.name)))
    if pd.api.types.is_datetime64_any_dtype(column) or (len(column) < 20 and not has_id_name):
        return False
    if isinstance(column.dtype, pd.CategoricalDtype) and len(column.cat.categories) < min(len(column) / 20, 500):
        return False
    is_numeric = pd.api.types.is_any_real_numeric_dtype(column)
    if is_numeric and not has_id_name:
        head = column.iloc[:_SAMPLE_ROWS].to_numpy(np.float64, na_value=np.nan)
        if not _are_integers(head):
            return False
        steps = np.diff(head)
        is_sequence = (steps > 0).all() and np.median(steps) == 1 and not 1900 <= head[0] <= head[-1] <= 2100
        return bool(is_sequence or (_has_equal_digit_counts(head, 10) and len(np.unique(head)) > 0.99 * len(head)))
    values = sample_column(column).dropna()
    if is_numeric and not (values == values.round()).all():
        return False
    distinct_count = values.nunique()
    if has_id_name:
        return distinct_count > max(
            2, (0.9 if is_numeric and "index" in split_words(column.name) else 0.5) * len(values)
        )
    return distinct_count >= 20 and distinct_count > 0.95 * len(values)


def classify_id(column: pd.Series) -> IdKind | None:
    """Return what `column` identifies, or None if that is neither a customer nor something that a customer owns."""
    if column.dtype.kind in "bmM":
        return None
    head = column.iloc[:_SAMPLE_ROWS].dropna()
    numbers = head.to_numpy(np.float64) if pd.api.types.is_any_real_numeric_dtype(column) else None
    if numbers is not None and not _are_integers(numbers):
        return None
    words = split_words(column.name)
    kind = _classify_name(words)
    if kind is None:
        return _classify_values(column, words, numbers)
    values, counts = _count_values(head if head.nunique() > 1_000 else column)
    if len(values) < (MIN_CUSTOMERS if kind == IdKind.CUSTOMER else MIN_DISTINCT_IDS):
        return None
    if kind == IdKind.CONTACT:  # `phone` can also hold a handset model, and `电话` a number of calls
        is_contact = _compute_match_share(_CONTACT_VALUE, values) > 0.5
        return kind if is_contact else None
    if numbers is not None and not re.search(r"(id|key|no|nr|nbr|number|ref|cif|号|码|标识)\b", words):
        # `user_num` and `accounts` can be counts, and `customer_code` a type.
        is_id = (
            _has_equal_digit_counts(values.to_numpy(np.float64), 4) or _is_panel(column, counts) or counts.max() == 1
        )
        return kind if is_id else None
    if words.endswith("code") and len(values) < MIN_UNNAMED_IDS:
        return None
    return kind


def _classify_name(words: str) -> IdKind | None:
    patterns = {
        IdKind.CUSTOMER: _CUSTOMER_NAME,
        IdKind.ACCOUNT: _ACCOUNT_NAME,
        IdKind.CONTACT: _CONTACT_NAME,
        IdKind.UNSPECIFIED: _BARE_ID_NAME,
        IdKind.PERSON_NAME: _PERSON_NAME,
    }
    return next((kind for kind, pattern in patterns.items() if pattern.search(words)), None)


def _classify_values(column: pd.Series, words: str, numbers: Floats | None) -> IdKind | None:
    """Classify a column whose name does not mark it as an ID. `numbers` is its head, if it is numeric."""
    is_described = bool(_CATEGORY_NAME.search(words) or _QUANTITY_NAME.search(words))
    if numbers is not None:
        if is_described or len(numbers) < MIN_DISTINCT_IDS:
            return None
        if np.median(numbers / 1e9) < 1:
            return IdKind.UNSPECIFIED if _is_repeated_sequence(numbers) else None
        if (numbers % 100 == 0).mean() > 0.5:  # rounded amounts
            return None
    values, counts = _count_values(column)
    if len(values) >= MIN_CUSTOMERS and _compute_match_share(_EMAIL, values) > 0.5:
        return IdKind.CONTACT
    if is_described or len(values) < MIN_DISTINCT_IDS:
        return None
    if _compute_match_share(_PHONE, values) > 0.9:
        return IdKind.CONTACT
    if len(values) < MIN_UNNAMED_IDS or _compute_match_share(_TIMESTAMP, values) > 0.9:
        return None
    if numbers is not None and not _has_equal_digit_counts(values.to_numpy(np.float64), 10):
        return None
    if _compute_match_share(_LONG_CODE, values) > 0.9 or (
        _compute_match_share(_SHORT_CODE, values) > 0.9 and _is_panel(column, counts)
    ):
        return IdKind.UNSPECIFIED
    return None


def _count_values(column: pd.Series) -> tuple[pd.Index, Indices]:
    """Return the distinct values and the row count of each."""
    counts = (column.astype("str") if column.dtype == object else column).value_counts(sort=False)
    counts = counts[counts.to_numpy() > 0]
    return counts.index, counts.to_numpy(np.int64)


def _compute_match_share(pattern: re.Pattern[str], values: pd.Index) -> float:
    sample = values[:: len(values) // _SAMPLE_VALUES + 1].tolist()
    texts = [f"{value:.0f}" if isinstance(value, float) else str(value).strip()[:200] for value in sample]
    return sum(bool(pattern.fullmatch(text)) for text in texts) / len(texts)


def _are_integers(numbers: Floats) -> bool:
    return bool(np.isfinite(numbers).all() and (numbers == np.rint(numbers)).all())


def _has_equal_digit_counts(integers: Floats, min_digits: int) -> bool:
    low, high = integers.min(), integers.max()
    return bool(low >= 10 ** (min_digits - 1) and len(f"{low:.0f}") == len(f"{high:.0f}"))


def _is_panel(column: pd.Series, counts: Indices) -> bool:
    """Return whether most values have the same row count above 1, or each value's rows are adjacent."""
    if np.bincount(counts)[2:].max(initial=0) > 0.5 * len(counts):
        return True
    codes = pd.factorize(column.iloc[:_SAMPLE_ROWS].dropna().astype("str"))[0]
    return bool(len(codes) >= 2 * (codes.max(initial=0) + 1) and (np.diff(codes) >= 0).all())


def _is_repeated_sequence(integers: Floats) -> bool:
    """Return whether the integers run like 1, 1, 1, 2, 2, 2, with more runs than rows in a run."""
    steps = np.diff(integers)
    if not ((steps == 0) | (steps == 1)).all() or 1900 <= integers[0] <= integers[-1] <= 2100:
        return False
    counts = np.bincount((integers - integers[0]).astype(np.int64))
    is_balanced = np.bincount(counts)[2:].max(initial=0) > 0.8 * len(counts)
    return bool(is_balanced and len(counts) >= max(MIN_UNNAMED_IDS, int(counts.max())))
