"""Reading a list of rules, as pasted from a spreadsheet or a document."""

import csv
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..errors import DataError
from ..messages import Listing, Message
from .settings import ACTION_LABELS, MAX_POLICY_RULES, Action

MAX_PASTED_LENGTH = 50_000  # characters
MAX_LINE_CELLS = 50  # each is parsed as a condition
_MAX_COLONS = 3  # of a line, the number that are tried as the end of the name
_MAX_QUOTED_LENGTH = 30

type _ConditionCheck = Callable[[str], str]

_ACTION_WORDS: frozendict[Action, str] = frozendict(
    {
        "reject": "reject|decline|deny|refuse|拒绝|拒贷|拒件|直接拒绝",
        "review": "review|manual review|refer|人工审核|人工复核|人工|人审|转人工|审核|复核",
        "approve": "approve|accept|pass|allow|通过|直接通过|批准|白名单",
        "call": "call|contact|phone|外呼|电话|致电|回访|电话回访|触达|挽留",
        "offer": "offer|make an offer|优惠|发放优惠|发券",
        "skip": "skip|do not contact|no action|不触达|不联系|免打扰",
    }
)
_ANY_ACTION = "|".join(_ACTION_WORDS.values())
_TRAILING_ACTION = re.compile(
    rf"(?:(?:[-=]{{1,2}}>|[→⇒,，;；:：|]|\bthen\b|则|那么)\s*){{1,2}}({_ANY_ACTION})\Z|(?<![\s=<>])\s+({_ANY_ACTION})\Z"
    rf"|[(（]({_ANY_ACTION})[)）]\Z",
    re.IGNORECASE,
)
_LIST_MARKER = re.compile(r"[-*]\s+|[•·●▪①-⑳]\s*|[(（]\d+[)）]\s*|\d+(?:[.．]\s+|[.．](?=[^\d\s])|[)）、]\s*)")
_LEADING_IF = re.compile(r"if\s+|如果|若|当", re.IGNORECASE)
_NAME_SEPARATOR = re.compile(r"[:：,，;；|]")
_OPERATOR = re.compile(r"[<>=≤≥≠＜＞＝(（'‘]|\s(is|in|between)\s", re.IGNORECASE)
_HEADER_CELL = re.compile(
    r"#|no\.?|id|(rule )?name|rules?|conditions?|expression|action|decision|notes?|comments?|[-: ]*"
    r"|序号|编号|(规则)?(名称|编号|条件|内容|表达式)|规则名?|动作|处置(动作|方式)?|决策|备注|说明",
    re.IGNORECASE,
)


class _Reading(NamedTuple):
    name: str
    condition: str
    action: Action | None = None
    error: Message | None = None


class PastedRule(NamedTuple):
    line_number: int  # from 1
    name: str  # empty if the line has none
    condition: str
    action: Action | None
    error: Message | None = None  # why `condition` is invalid


def parse_action(text: str) -> Action | None:
    """Return the action that the English or Chinese `text` names, or None."""
    return next((action for action, words in _ACTION_WORDS.items() if re.fullmatch(words, text, re.IGNORECASE)), None)


def _split_cells(line: str) -> list[str]:
    """Return the cells of a spreadsheet's or a Markdown table's row. Any other line is one cell."""
    if line.lstrip().startswith("|"):
        cells = re.split(r"(?<!\|)\|(?!\|)", line)
    else:  # a spreadsheet quotes a cell that holds a quotation mark
        cells = [
            next(csv.reader([cell]))[0] if re.fullmatch(r'"([^"]|"")*"', cell) else cell for cell in line.split("\t")
        ]
    return [cell.strip() for cell in cells if cell.strip()]


def _check_reading(reading: _Reading, check_condition: _ConditionCheck) -> _Reading:
    try:
        return reading._replace(condition=check_condition(reading.condition))
    except DataError as error:
        return reading._replace(error=error.message)


def _read_row(cells: list[str], check_condition: _ConditionCheck) -> _Reading:
    """Return the rule in a table's row: a condition, the name before or else after it, and an action anywhere."""
    if len(cells) > MAX_LINE_CELLS:
        reason = Message("It has over {limit} cells. Put each rule on its own line.", limit=MAX_LINE_CELLS)
        return _Reading("", cells[0], error=reason)
    action_cell = next(filter(parse_action, reversed(cells)), "")
    others = [cell for cell in cells if cell is not action_cell and not cell.isdecimal()] or [cells[0]]
    readings = [_check_reading(_Reading("", cell, parse_action(action_cell)), check_condition) for cell in others]
    valid_indices = [index for index, reading in enumerate(readings) if not reading.error]
    if not valid_indices:
        return max(readings, key=lambda reading: (bool(_OPERATOR.search(reading.condition)), len(reading.condition)))
    index = valid_indices[-1]
    reading, texts = readings[index], others[:index][-1:] + others[index + 1 :]
    if len({readings[index].condition for index in valid_indices}) > 1:
        return reading._replace(error=Message("It has several conditions. Join them with AND or OR."))
    if len(others) > 2 and texts[1:] and not action_cell:  # taking the default action instead would go unnoticed
        reason = Message(
            "The decision “{text}” is unknown. Use one of: {actions}.",
            text=texts[1][:_MAX_QUOTED_LENGTH],
            actions=Listing(ACTION_LABELS.values()),
        )
        return reading._replace(error=reason)
    return reading._replace(name=next(iter(texts), ""))


def _iter_line_readings(line: str) -> Iterator[_Reading]:
    """Yield what `line` can mean. The last is the likeliest if none is valid."""
    yield _Reading("", line)
    line = line.rstrip(";；。.").rstrip()
    if marker := _LIST_MARKER.match(line):
        line = line[marker.end() :]
    action = None
    if match := _TRAILING_ACTION.search(line):
        line, action = line[: match.start()], parse_action(match[1] or match[2] or match[3])
    splits = [("", line)]
    # Before a colon, anything is a name. Before a comma, what looks like a condition is none.
    splits += [(line[: match.start()], line[match.end() :]) for match in re.finditer("[:：]", line)][:_MAX_COLONS]
    if (match := _NAME_SEPARATOR.search(line)) and not _OPERATOR.search(line[: match.start()]):
        splits.append((line[: match.start()], line[match.end() :]))
    else:
        splits.append(("", line))
    for name, condition in splits:
        reading = _Reading(name.strip(), condition.strip(), action)
        if action is None and (leading_action := parse_action(reading.name)):
            reading = reading._replace(name="", action=leading_action)
        yield reading
        if prefix := _LEADING_IF.match(reading.condition):
            yield reading._replace(condition=reading.condition[prefix.end() :].strip())


def _read_line(line: str, check_condition: _ConditionCheck) -> _Reading:
    for reading in _iter_line_readings(line):
        if not (checked := _check_reading(reading, check_condition)).error:
            break
    return checked


def parse_rule_list(text: str, check_condition: _ConditionCheck) -> list[PastedRule]:
    """Return a rule for each line of `text`, other than empty lines and headers.

    Args:
        text: Lines of a condition, each with an optional name and action.
        check_condition: Returns a condition's text as it is to be stored, or raises `DataError`.
    """
    if len(text) > MAX_PASTED_LENGTH:
        raise DataError("Paste at most {limit:,} characters; got {count:,}.", limit=MAX_PASTED_LENGTH, count=len(text))
    rows = [(number, _split_cells(line)) for number, line in enumerate(text.splitlines(), 1)]
    rows = [(number, cells) for number, cells in rows if not all(map(_HEADER_CELL.fullmatch, cells))]
    if len(rows) > MAX_POLICY_RULES:
        raise DataError(
            "A policy can have at most {limit} rules; got {count:,}.", limit=MAX_POLICY_RULES, count=len(rows)
        )
    return [
        PastedRule(number, *(_read_row(cells, check_condition) if cells[1:] else _read_line(cells[0], check_condition)))
        for number, cells in rows
    ]
