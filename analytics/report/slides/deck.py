"""The slides of a report, in their order."""

import io
from datetime import datetime, time
from itertools import batched
from math import ceil

from ...errors import DataError
from ...messages import _, speaking
from ..content import Report
from ..findings import (
    ChartFinding,
    Findings,
    Gains,
    ScorecardFindings,
    SegmentFinding,
    TableFinding,
    Topic,
    TreeOutline,
)
from .card_layout import COLUMN_AREAS, split_card
from .charts import add_bar_chart, add_gains_chart, add_line_chart
from .slide_writer import MIN_SIZE, SlideWriter, get_area, set_area
from .template import (
    BODY,
    COVER_TITLE_SIZE,
    DANGER,
    DARK_ACCENT,
    MUTED,
    SLIDE_WIDTH,
    TITLE_SIZE,
    WHITE,
    Layout,
    Placeholder,
    Rectangle,
    create_presentation,
    get_language_tag,
    remove_unused_layouts,
)
from .text_fitting import Paragraph, sanitize_text
from .tree_diagram import add_tree

_MAX_TABLE_ROWS, _MAX_SEGMENT_ROWS, _MAX_TOPIC_ROWS = 8, 6, 12  # on one slide
_MAX_PROPERTY_LENGTH = 255  # of a document property
_FIGURES = BODY._replace(height=92)
_BELOW_FIGURES = BODY._replace(top=BODY.top + 110, height=BODY.height - 110)
_ALERT = Rectangle(0, 0, SLIDE_WIDTH, 25)


def to_slides(report: Report) -> bytes:
    """Render `report`, from `content.report`, as the bytes of a .pptx file in the report's language.

    Raises:
        DataError: `report` was stored without findings, as in a share link of Ponkan 0.1.
    """
    if report.findings is None:
        raise DataError("This report was stored without the findings that slides need. Create the report again.")
    with speaking(report.language):
        return _DeckWriter(report, report.findings).write_deck()


class _DeckWriter:
    def __init__(self, report: Report, findings: Findings) -> None:
        self.report, self.findings = report, findings
        self.presentation = create_presentation()
        self.writers: list[SlideWriter] = []

    def write_deck(self) -> bytes:
        findings = self.findings
        self._add_cover()
        if findings.policy:
            self._add_topic(findings.policy)
        self._add_answer()
        if findings.warnings:
            self._add_warnings()
        for finding in findings.drivers:
            self._add_chart(finding)
        if findings.tree:
            self._add_tree(findings.tree)
        if findings.scorecard:
            self._add_scorecard(findings.scorecard)
        if findings.segment_table and len(findings.segments) > 1:
            self._add_table(findings.segment_table, _MAX_SEGMENT_ROWS)
        for segment in findings.segments:
            self._add_segment(segment)
        if findings.gains:
            self._add_gains(findings.gains)
        for topic in findings.topics:
            self._add_topic(topic)
        self._add_table(findings.actions)
        self._add_table(findings.method)
        if findings.new_fields:
            self._add_table(findings.new_fields)
        for writer in self.writers:
            writer.remove_empty_placeholders()
        for writer in self.writers[1:]:
            writer.write_footer(self._byline)
        remove_unused_layouts(self.presentation)
        self._set_properties()
        self.presentation.save(file := io.BytesIO())
        return file.getvalue()

    @property
    def _byline(self) -> str:
        return f"{self.report.table_name} · {self.report.date}"

    def _set_properties(self) -> None:
        properties = self.presentation.core_properties
        properties.title = sanitize_text(self.report.title)[:_MAX_PROPERTY_LENGTH]
        properties.author = properties.last_modified_by = properties.comments = ""
        properties.created = properties.modified = datetime.combine(self.report.date, time())
        properties.language = get_language_tag()

    def _add_slide(self, layout: Layout, title: str, caption: str = "", is_warning: bool = False) -> SlideWriter:
        """Append a slide. Each one carries the alert, since a slide may be copied out of its deck."""
        self.writers.append(writer := SlideWriter(self.presentation, layout))
        sizes = range(16, (COVER_TITLE_SIZE if layout == Layout.COVER else TITLE_SIZE) + 1)
        heading = Paragraph(title, is_bold=True, colour=DANGER if is_warning else None)
        writer.write_text(writer.get_placeholder(Placeholder.TITLE), [heading], sizes)
        if caption:
            writer.write_caption(caption)
        if self.findings.alert:
            alert = Paragraph(self.findings.alert, is_bold=True, colour=WHITE)
            writer.add_box(_ALERT, [alert], range(MIN_SIZE, 13), DANGER)
        return writer

    def _add_cover(self) -> None:
        writer = self._add_slide(Layout.COVER, self.report.title)
        answer = (self.findings.policy or self.findings).answer
        paragraphs = [Paragraph(answer), Paragraph(self._byline, 0.8, colour=MUTED)]
        writer.write_text(writer.get_placeholder(Placeholder.FIRST), paragraphs, gap=1)

    def _add_answer(self) -> None:
        findings = self.findings
        writer = self._add_slide(Layout.CONTENT, findings.answer)
        writer.add_figures(_FIGURES, findings.figures)
        set_area(body := writer.get_placeholder(Placeholder.FIRST), _BELOW_FIGURES)
        writer.write_text(body, [Paragraph(text, has_bullet=True) for text in findings.details], gap=0.7)

    def _add_warnings(self) -> None:
        count = len(self.findings.warnings)
        title = _("{count:,} {count:caveat limits|caveats limit} these results", count=count)
        writer = self._add_slide(Layout.CONTENT, title, is_warning=True)
        paragraphs = [Paragraph(text, has_bullet=True) for text in self.findings.warnings]
        writer.write_text(writer.get_placeholder(Placeholder.FIRST), paragraphs, gap=0.8)

    def _add_chart(self, finding: ChartFinding) -> None:
        writer = self._add_slide(Layout.CONTENT, finding.headline, finding.caption)
        add_chart = add_bar_chart if finding.chart.kind == "bars" else add_line_chart
        add_chart(writer.get_placeholder(Placeholder.FIRST), finding.chart)

    def _add_topic(self, topic: Topic) -> None:
        for slide in topic.slides:
            if isinstance(slide, ChartFinding):
                self._add_chart(slide)
            else:
                self._add_table(slide, _MAX_SEGMENT_ROWS if slide.figures else _MAX_TOPIC_ROWS)

    def _add_tree(self, tree: TreeOutline) -> None:
        add_tree(self._add_slide(Layout.TITLE_ONLY, tree.headline, tree.caption), tree.nodes, BODY)

    def _add_scorecard(self, scorecard: ScorecardFindings) -> None:
        card = scorecard.card
        for index, tables in enumerate(batched(split_card(card), len(COLUMN_AREAS), strict=False)):
            title = _("{text} (continued)", text=card.headline) if index else card.headline
            writer = self._add_slide(Layout.TWO_CONTENTS, title, card.caption)
            for (placeholder, area), table in zip(COLUMN_AREAS.items(), tables, strict=False):
                writer.write_table(placeholder, area, *table)
        if scorecard.band_chart:
            self._add_chart(scorecard.band_chart)
        if scorecard.band_table:
            self._add_table(scorecard.band_table, _MAX_TOPIC_ROWS)

    def _add_table(self, table: TableFinding, max_row_count: int = _MAX_TABLE_ROWS) -> None:
        """Add `table`, evenly divided over as many slides as it needs."""
        grid = table.grid
        row_count = ceil(len(grid.rows) / ceil(len(grid.rows) / max_row_count))
        for start in range(0, len(grid.rows), row_count):
            title = _("{text} (continued)", text=table.headline) if start else table.headline
            part = {
                "rows": grid.rows[start : start + row_count],
                "alert_rows": [row - start for row in grid.alert_rows],
            }
            writer, area = self._add_slide(Layout.CONTENT, title, table.caption), BODY
            if table.figures and not start:
                writer.add_figures(_FIGURES, table.figures)
                area = _BELOW_FIGURES
            writer.add_table(area, grid.model_copy(update=part))

    def _add_segment(self, segment: SegmentFinding) -> None:
        writer = self._add_slide(Layout.TWO_CONTENTS, segment.headline, segment.caption, segment.has_failed)
        writer.add_figures(_FIGURES, segment.figures, MUTED if segment.has_failed else DARK_ACCENT)
        text, chart = writer.get_placeholder(Placeholder.FIRST), writer.get_placeholder(Placeholder.SECOND)
        for shape in (text, chart):
            set_area(shape, get_area(shape)._replace(top=_BELOW_FIGURES.top, height=_BELOW_FIGURES.height))
        paragraphs = [
            Paragraph(_("Who is in it"), is_bold=True, colour=MUTED),
            *(Paragraph(condition, has_bullet=True) for condition in segment.conditions),
        ]
        if segment.note:
            paragraphs += [Paragraph(_("Analyst's note"), is_bold=True, colour=MUTED), Paragraph(segment.note)]
        writer.write_text(text, paragraphs, range(MIN_SIZE, 17))
        add_bar_chart(chart, segment.chart)

    def _add_gains(self, gains: Gains) -> None:
        writer = self._add_slide(Layout.TWO_CONTENTS, gains.headline, gains.caption)
        text, chart = writer.get_placeholder(Placeholder.FIRST), writer.get_placeholder(Placeholder.SECOND)
        set_area(text, BODY._replace(width=300))
        set_area(chart, BODY._replace(left=BODY.left + 324, width=BODY.width - 324))
        statements = [Paragraph(statement, has_bullet=True) for statement in gains.statements]
        writer.write_text(text, statements, range(MIN_SIZE, 17), gap=0.8)
        (add_gains_chart if gains.is_cumulative else add_bar_chart)(chart, gains.chart)
