"""A scorecard as an Excel workbook whose formulas compute the score of typed-in values.

The first sheet has the results and an input cell per field, with the parsed value beside it in a hidden column. The
second has the card, with a formula per line that tests those values. The third maps category texts to their codes.
Users' text is only written to text cells, never into a formula.
"""

from dataclasses import replace
from io import BytesIO
from itertools import accumulate, pairwise
from typing import Any

lazy import xlsxwriter

from ..errors import DataError
from ..messages import _
from ..models.conditions import Condition
from ..models.formatting import RuleFormatter, negate_conditions
from ..models.model import Model
from ..models.scorecard import MAX_REASON_CATEGORIES, REASON_COUNT, Scorecard
from ..models.terminology import Terminology, capitalize_first
from ..tables.schema import Field
from .bounds import list_bounds
from .raw_values import list_numeric_missing_codes, list_spellings
from .scorecard_classes import find_class_boundary

_UNIX_EPOCH_SERIAL = 25_569  # Excel's number for 1970-01-01
_INVALID = '"invalid"'  # the parsed value of an input that is text in place of a number or date
_FIRST_LINE_ROW = 3  # of the card's sheet, below the header and the base points


def _format_number(value: float) -> str:
    return f"{value:.15G}"


def _build_comparison(cell: str, operator: str, bound: float) -> str:
    """Excel keeps 15 digits, so a longer `bound` is rounded, and `operator` then parts such numbers as before."""
    rounded = float(_format_number(bound))
    if rounded > bound:
        operator = {">": ">=", "<=": "<"}[operator]
    return f"{cell}{operator}{_format_number(rounded)}"


def _build_number_parser(cell: str, field: Field) -> str:
    """Return the formula for the value of the input `cell`: a number, "" if it is missing, or `_INVALID`."""
    value = cell
    if field.kind == "date":
        value = f"ROUND(({cell}-{_UNIX_EPOCH_SERIAL})*86400,3)"
    elif field.specification.clock:
        value = f"ROUND({cell}*86400,3)"
    elif field.specification.percent == "sign":
        value = f"ROUND({cell}*100,12)"
    ranges = field.specification.missing_ranges if field.kind == "number" else ()
    tests = [f"{value}={_format_number(code)}" for code in list_numeric_missing_codes(field)]
    tests += [f"AND({value}>={_format_number(low)},{value}<={_format_number(high)})" for low, high in ranges]
    value = f'IF(OR({",".join(tests)}),"",{value})' if tests else value
    return f'IF(ISNUMBER({cell}),{value},IF(TRIM({cell})="","",{_INVALID}))'


def _choose_input_format(field: Field) -> str:
    if field.is_categorical:
        return "@"
    if field.kind == "date":
        return "yyyy-mm-dd"
    return "[h]:mm:ss" if field.specification.clock else "0.00%" if field.specification.percent else "General"


class _WorksheetWriter:
    """Rows are numbered from 1, as in a cell's address."""

    def __init__(self, model: Model, scorecard: Scorecard, workbook: Any) -> None:
        self._model, self._scorecard, self._workbook = model, scorecard, workbook
        self._terms = Terminology(model.target, model.positive, model.annotations.naming)
        names = _("Calculator"), _("Points table"), _("Category codes")
        self._calculator, self._card, self._codes = map(workbook.add_worksheet, names)
        for sheet in (self._calculator, self._card):
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
        self._header_format = workbook.add_format({"bold": True, "bottom": 1})
        decimals = "0" * scorecard.decimals
        self._points_format = f"#,##0.{decimals}".removesuffix(".") if scorecard.is_regression else "0"
        self._header_row = (3 if scorecard.is_regression else 5) + REASON_COUNT + 2
        self._input_rows = {
            field: row
            for row, field in enumerate(
                dict.fromkeys(field for item in scorecard.characteristics for field in item.fields),
                self._header_row + 1,
            )
        }
        # On the card's sheet, a bonus line is followed by a row for the customers who do not meet it.
        row_counts = (len(item.lines) + item.is_bonus for item in scorecard.characteristics)
        starts = list(accumulate(row_counts, initial=_FIRST_LINE_ROW))
        self._row_ranges = [range(*pair) for pair in pairwise(starts)]
        self._last_line_row = max(starts[-1] - 1, _FIRST_LINE_ROW)
        self._next_code_row = 2

    def _write_formula(self, sheet: Any, cell: str, formula: str, **properties: object) -> None:
        """An empty stored result makes every spreadsheet program compute the formula when it opens the file."""
        sheet.write_formula(cell, f"={formula}", self._workbook.add_format(properties), "")

    def _write_header(self, sheet: Any, row: int, titles: list[str], widths: list[int]) -> None:
        for column, (title, width) in enumerate(zip(titles, widths, strict=True)):
            sheet.write_string(row - 1, column, title, self._header_format)
            sheet.set_column(column, column, width)

    def _get_line_range(self, column: str, first_row: int = _FIRST_LINE_ROW, last_row: int | None = None) -> str:
        return f"'{self._card.name}'!${column}${first_row}:${column}${last_row or self._last_line_row}"

    def _define_text(self, text: str) -> str:
        """Return a reference to a cell that holds `text`."""
        row, self._next_code_row = self._next_code_row, self._next_code_row + 1
        self._codes.write_string(f"B{row}", text)
        return f"'{self._codes.name}'!$B${row}"

    # The card

    def _build_test(self, condition: Condition) -> str:
        cell = f"'{self._calculator.name}'!$F${self._input_rows[condition.field]}"
        options = [f'{cell}=""'] if condition.or_missing else []
        if condition.categories:  # one digit per category, so that the formula's length is not a limit
            digits = (str(int(code in condition.categories)) for code in range(max(condition.categories) + 1))
            options.append(f'IF(ISNUMBER({cell}),MID({self._define_text("".join(digits))},{cell},1)="1",FALSE)')
        elif condition.categories is None and condition.low < condition.high:
            bounds = list_bounds(condition, self._model.fields[condition.field])
            tests = [f"ISNUMBER({cell})", *(_build_comparison(cell, *bound) for bound in bounds)]
            options.append(f"AND({','.join(tests)})")
        return f"OR({','.join(options)})" if len(options) > 1 else next(iter(options), "FALSE")

    def write_card(self) -> None:
        model, scorecard, sheet = self._model, self._scorecard, self._card
        points_title = _("Amount") if scorecard.is_regression else _("Points")
        titles = [
            _("Variable"),
            _("Bin"),
            points_title,
            _("Average"),
            _("Matched"),
            _("Reason priority"),
            _("Reason text"),
        ]
        self._write_header(sheet, 1, titles, [24, 56, 12, 14, 10, 16, 56])
        sheet.freeze_panes(1, 0)
        points_format = self._workbook.add_format({"num_format": self._points_format})
        sheet.write_string("A2", _("Base amount") if scorecard.is_regression else _("Base points"))
        sheet.write_number("C2", scorecard.to_units(scorecard.base_points).item(), points_format)
        formatter = RuleFormatter(model.fields, model.target, terms=self._terms, has_bins=True)
        reason_formatter = replace(formatter, max_listed=MAX_REASON_CATEGORIES)
        points = scorecard.to_units(scorecard.line_points).tolist()
        for index, (item, part) in enumerate(zip(scorecard.characteristics, scorecard.line_slices, strict=True)):
            title = _("Bonus line") if item.is_bonus else self._terms.get_label(model.fields[item.fields[0]].name)
            rows = self._row_ranges[index]
            outcomes = [
                (formatter.format_conditions(line.conditions), value, ",".join(map(self._build_test, line.conditions)))
                for line, value in zip(item.lines, points[part], strict=True)
            ]
            reasons = [reason_formatter.format_conditions(line.conditions) for line in item.lines]
            if item.is_bonus:
                reasons.append(negate_conditions(reasons[0]))
                outcomes.append((negate_conditions(outcomes[0][0]), 0, f"E{rows[0]}=0"))
            for row, (text, value, tests), reason in zip(rows, outcomes, reasons, strict=True):
                sheet.write_string(f"A{row}", title)
                sheet.write_string(f"B{row}", text)
                sheet.write_string(f"G{row}", reason)
                sheet.write_number(f"C{row}", value, points_format)
                sheet.write_number(f"D{row}", scorecard.to_units(scorecard.baselines[index]).item(), points_format)
                self._write_formula(sheet, f"E{row}", f"IF(AND({tests}),1,0)")
                difference = f"C{row}-D{row}" if scorecard.is_regression else f"D{row}-C{row}"
                scale = f"*{_format_number(10.0**scorecard.decimals)}" if scorecard.decimals else ""
                impact = f"ROUND(({difference}){scale},0)"
                # The fraction ranks equal impacts by their order on the card.
                self._write_formula(sheet, f"F{row}", f'IF(E{row}*{impact}>0,{impact}+1/ROW(),"")', num_format="0.000")
        cells = f"A{_FIRST_LINE_ROW}:F{self._last_line_row}"
        highlight = self._workbook.add_format({"bg_color": "#FDE9D0"})
        sheet.conditional_format(cells, {"type": "formula", "criteria": f"=$E{_FIRST_LINE_ROW}=1", "format": highlight})

    # The inputs

    def _define_category_parser(self, cell: str, field: Field) -> str:
        """List the spellings of `field`, offer its categories in `cell`, and return the formula for its code + 1."""
        spellings = {name: code for code, name in enumerate(field.categories)} | list_spellings(field)
        first_row, sheet = self._next_code_row, self._codes
        for text, code in spellings.items():
            sheet.write_string(f"A{self._next_code_row}", self._terms.get_label(field.name))
            sheet.write_number(f"C{self._next_code_row}", code + 1)
            self._define_text(text)
        texts, codes = (f"'{sheet.name}'!${name}${first_row}:${name}${self._next_code_row - 1}" for name in "BC")
        choices = f"='{sheet.name}'!$B${first_row}:$B${first_row + len(field.categories) - 1}"
        message = _("Training never saw this value, so it counts as missing.")
        options = {"validate": "list", "source": choices, "error_type": "warning", "error_message": message}
        self._calculator.data_validation(cell, options)
        # EXACT has no wildcards. The same spelling comes before one that differs in case or padding.
        is_exact, is_similar = f"EXACT({texts},{cell})", f"EXACT(LOWER(TRIM({texts})),LOWER(TRIM({cell})))"
        exact, similar = (f"SUMPRODUCT(MAX({test}*{codes}))" for test in (is_exact, is_similar))
        return f'IF({exact}>0,{exact},IF({similar}>0,{similar},""))'

    def _describe_input(self, field: Field) -> str:
        formulas = {formula.name: formula.expression for formula in self._model.derivation.formulas}
        if field.name in formulas:
            return _("Compute it first: {formula}", formula=formulas[field.name])
        if field.name in self._model.recipe_plan.field_names:
            return _("Compute it first from its related table.")
        return _("Type it as hours:minutes:seconds.") if field.specification.clock else ""

    def write_inputs(self) -> None:
        scorecard, sheet = self._scorecard, self._calculator
        points_title = _("Amount") if scorecard.is_regression else _("Points")
        titles = [_("Variable"), _("Input value"), _("Bin"), points_title, _("Input note")]
        self._write_header(sheet, self._header_row, titles, [30, 24, 44, 12, 50])
        sheet.set_column("F:F", None, None, {"hidden": True})
        self._write_header(self._codes, 1, [_("Variable"), _("Input value"), _("Category code")], [24, 36, 14])
        ranges = {item.fields: rows for item, rows in zip(scorecard.characteristics, self._row_ranges, strict=True)}
        invalid_text = self._define_text(_("✗ Not a number or a date"))
        for index, row in self._input_rows.items():
            field, cell = self._model.fields[index], f"B{row}"
            sheet.write_string(f"A{row}", self._terms.format_field_title(field.name))
            properties = {
                "num_format": _choose_input_format(field),
                "bg_color": "#FFF8DC",
                "border": 1,
                "align": "left",
            }
            sheet.write_blank(cell, None, self._workbook.add_format(properties))
            sheet.write_string(f"E{row}", self._describe_input(field))
            build_parser = self._define_category_parser if field.is_categorical else _build_number_parser
            self._write_formula(sheet, f"F{row}", build_parser(cell, field))
            text, points = self._define_text(_("Used in bonus lines only")), '""'
            if bin_rows := ranges.get((index,)):
                rows = bin_rows[0], bin_rows[-1]
                position = f"MATCH(1,{self._get_line_range('E', *rows)},0)"
                text, points = (f"INDEX({self._get_line_range(column, *rows)},{position})" for column in "BC")
            self._write_formula(sheet, f"C{row}", f"IF(F{row}={_INVALID},{invalid_text},{text})")
            self._write_formula(sheet, f"D{row}", f'IF(F{row}={_INVALID},"",{points})', num_format=self._points_format)

    def write_other_lines(self) -> None:
        """List the bonus lines and the base points below the inputs, so that the column of points adds up."""
        scorecard, sheet, card = self._scorecard, self._calculator, f"'{self._card.name}'"
        pairs = zip(scorecard.characteristics, self._row_ranges, strict=True)
        line_rows = [rows[0] for item, rows in pairs if item.is_bonus]
        for row, line_row in enumerate([*line_rows, 2], self._header_row + len(self._input_rows) + 1):
            self._write_formula(sheet, f"A{row}", f"{card}!A{line_row}")
            points = f"{card}!C{line_row}"
            if line_row in line_rows:
                self._write_formula(sheet, f"C{row}", f"{card}!B{line_row}", text_wrap=True)
                points += f"*{card}!E{line_row}"
            self._write_formula(sheet, f"D{row}", points, num_format=self._points_format)

    # The results

    def _list_results(self) -> list[tuple[str, str, str]]:
        """Return each result's title, formula and number format. The first is the total, in the cell B3."""
        model, scorecard = self._model, self._scorecard
        total = f"'{self._card.name}'!C2+SUMPRODUCT({self._get_line_range('C')},{self._get_line_range('E')})"
        if scorecard.is_regression:
            title = capitalize_first(_("predicted {field}", field=self._terms.format_field_title(model.target.name)))
            results = [(title, f"ROUND({total},{scorecard.decimals})", self._points_format)]
        else:
            base_score, odds, points_to_double = map(_format_number, scorecard.scaling)
            rate = f"1/(1+{odds}*POWER(2,(B3-({base_score}))/{points_to_double}))"
            max_points, *labels = find_class_boundary(model, scorecard)
            low_class, high_class = (self._define_text(model.classes[label]) for label in labels)
            title = capitalize_first(_("probability of {event}", event=self._terms.event))
            results = [
                (_("Total points"), total, "0"),
                (title, rate if model.positive % 2 == scorecard.event else f"1-{rate}", "0.0%"),
                (_("Predicted class"), f"IF(B3<={max_points},{low_class},{high_class})", "General"),
            ]
        priorities = self._get_line_range("F")
        for rank in range(1, REASON_COUNT + 1):
            reason = f"INDEX({self._get_line_range('G')},MATCH(LARGE({priorities},{rank}),{priorities},0))"
            title = capitalize_first(_("reason {number}", number=rank))
            results.append((title, f'IF(COUNT({priorities})<{rank},"",{reason})', "General"))
        return results

    def write_results(self) -> None:
        sheet, bold = self._calculator, self._workbook.add_format({"bold": True})
        sheet.write_string("A1", _("Type one customer's values in the yellow cells. An empty cell is a missing value."))
        parsed = f"F{self._header_row}:F{self._header_row + len(self._input_rows)}"
        for row, (title, formula, number_format) in enumerate(self._list_results(), 3):
            sheet.write_string(f"A{row}", title, bold)
            guarded = f'IF(COUNTIF({parsed},{_INVALID})>0,"",{formula})'
            self._write_formula(sheet, f"B{row}", guarded, num_format=number_format, bold=row == 3, align="left")


def to_worksheet(model: Model) -> bytes:
    """Return an .xlsx file that scores one typed-in row with `model`. Raise `DataError` unless it is a scorecard."""
    if not model.scorecard:
        raise DataError("Only a scorecard can be written as a worksheet. Train one, or choose another export.")
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        writer = _WorksheetWriter(model, model.scorecard, workbook)
        writer.write_inputs()
        writer.write_other_lines()
        writer.write_card()
        writer.write_results()
    return content.getvalue()
