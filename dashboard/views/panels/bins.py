"""The Bins tab of Importance: one field's bins and their editor, and the list of all fields."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from analytics.errors import DataError
from analytics.evaluation.bin_table import BinTable
from analytics.messages import _
from analytics.models.formatting import format_threshold
from analytics.report.blocks import Format
from analytics.report.numbers import format_cell
from analytics.report.sections import bins as section
from analytics.stats.bins import edits
from analytics.stats.bins.settings import MAX_NAME_LENGTH, FieldBins
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering
from ...ui.downloads import make_file_name, render_download
from ...ui.markdown import escape_markdown
from .. import registry

_MAX_OFFERED_CATEGORIES = 1_000  # the most frequent ones
_NEW_BIN = -1


def render_bins(study: Study) -> None:
    if not (tables := study.bin_tables):
        return
    state = session.get_page_state()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = controls.render_view_option(
            st.selectbox,
            _("Field"),
            "bins-field",
            next(iter(tables)),
            options=[name for name in study.prepared.inputs if name in tables],
            format_func=study.terms.get_label,
            width=220,
        )
        state["bins-field"] = name  # an edit can change which field is the strongest
        editor = _BinEditor(study, table := tables[name])
        editor.render_settings()
    rendering.render_text(section.describe_bins(study, table))
    editor.render_actions()
    rendering.render_blocks([section.build_bin_grid(study, table), *section.build_bin_notes(study, table)])
    editor.render_usage()
    rendering.render_block(section.build_bin_chart(study, table), "bin-chart")
    rendering.render_blocks([*section.build_field_list(study), section.describe_method(study)])
    render_download(_("All bins (CSV)"), make_file_name(study.name, "bins.csv"), partial(section.to_csv, study))


def _store_bins(bins: FieldBins) -> None:
    session.update_settings(bins=session.get_analysis().bins.with_field_bins(bins))


class _BinEditor:
    """The controls for the bins in `table`. Bin numbers refer to the table as it is shown."""

    def __init__(self, study: Study, table: BinTable) -> None:
        self.study, self.table, self.layout, self.field = study, table, table.layout, table.layout.field
        # A selection is dropped when the bins that it refers to change.
        self.key = f"{hash((self.field.name, self.layout.cuts, self.layout.groups, self.layout.special_values)):x}"

    def _apply_edit(self, edit: Callable[..., FieldBins], *arguments: object) -> None:
        _store_bins(edit(session.get_analysis().bins.get_field_bins(self.field.name), *arguments))

    def _parse_values(self, text: str) -> tuple[float, ...]:
        return edits.parse_values(text, self.field, self.study.encode_field(self.field.name)[self.study.split.train])

    def _format_value(self, value: float | str) -> str:
        return value if isinstance(value, str) else format_threshold(value, self.field)

    # The trend and the cuts

    def render_settings(self) -> None:
        settings = self.table.settings
        if self.field.kind != "category":
            trends = {"auto": _("Rising or falling"), "rising": _("Rising"), "falling": _("Falling"), "free": _("Free")}
            controls.render_control(
                st.selectbox,
                _("Trend"),
                "bin-trend",
                settings.trend,
                partial(self._apply_edit, lambda bins, trend: bins.but(trend=trend, cuts=None, groups=None)),
                options=list(trends),
                format_func=trends.get,
                help=_(
                    "How the {rate} must move as the field rises. A change chooses the bins again.",
                    rate=self.study.terms.rate,
                ),
                width=180,
            )
        if not self.field.is_categorical:
            controls.render_control(
                st.text_input,
                _("Cuts"),
                "bin-cuts",
                ("; " if self.field.kind == "date" else " ").join(map(self._format_value, self.layout.cuts)),
                lambda text: self._apply_edit(edits.set_cuts, self._parse_values(text)),
                help=_("Separate them with spaces, and press Enter. A value equal to a cut is in the lower bin."),
            )
        controls.render_button(
            _("Reset"),
            "bin-reset",
            _store_bins,
            FieldBins(field=self.field.name),
            icon=":material/undo:",
            disabled=settings == FieldBins(field=self.field.name),
            help=_("Return to automatic bins, without special codes."),
        )

    # Merging, splitting and moving

    def render_actions(self) -> None:
        with st.container(horizontal=True, vertical_alignment="center", key="bin-actions"):
            with st.container(width="content"):
                rendering.render_note(_("Select bins:"))
            get_indices = controls.render_draft_input(
                st.pills,
                _("Select bins:"),
                f"bin-selection-{self.key}",
                [],
                options=range(self.layout.regular_count),
                format_func=lambda index: f"#{index + 1}",
                selection_mode="multi",
                label_visibility="collapsed",
            )
            controls.render_button(
                _("Merge"), "bin-edit", lambda: self._apply_selection(self._merge_bins, get_indices())
            )
            controls.render_button(
                _("Split in two"), "bin-edit", lambda: self._apply_selection(self._split_bin, get_indices())
            )
            if self.field.is_categorical:
                with st.popover(escape_markdown(_("Move categories"))):
                    self._render_move_form()
            with st.popover(escape_markdown(_("Special codes"))):
                self._render_special_codes()

    def _apply_selection(self, edit: Callable[[list[int]], None], indices: list[int]) -> None:
        edit(indices)
        session.get_page_state().pop(f"bin-selection-{self.key}", None)

    def _merge_bins(self, indices: list[int]) -> None:
        self._apply_edit(edits.merge_bins, self.layout, indices)

    def _split_bin(self, indices: list[int]) -> None:
        if len(indices) != 1:
            raise DataError("Select one bin to split.")
        if self.table.categories:
            self._apply_edit(edits.split_group, self.layout, indices[0], self.table.categories)
        else:
            values = self.study.encode_field(self.field.name)[self.study.split.train]
            self._apply_edit(edits.split_range, self.layout, indices[0], values)

    def _describe_categories(self) -> dict[int, str]:
        """Return the text of each category of the regular bins by its code, most frequent first."""
        tally = self.table.categories
        assert tally is not None
        codes = sorted((code for group in self.layout.groups for code in group), key=lambda code: -tally.rows[code])
        format: Format = "percent" if tally.is_rate else "amount"
        return {
            code: f"{self.field.categories[code]} · {format_cell(float(tally.values[code]), format)} · "
            + _("{count:,} {count:row|rows}", count=int(tally.rows[code]))
            for code in codes[:_MAX_OFFERED_CATEGORIES]
        }

    def _render_move_form(self) -> None:
        categories = self._describe_categories()
        labels = self.table.list_labels(3)[: self.layout.regular_count]
        destinations = {_NEW_BIN: _("A new bin")} | {index: f"#{index + 1} {text}" for index, text in enumerate(labels)}
        get_codes = controls.render_draft_input(
            st.multiselect,
            _("Categories"),
            f"bin-categories-{self.key}",
            [],
            options=list(categories),
            format_func=categories.get,
            placeholder="",
            width=360,
        )
        get_index = controls.render_draft_input(
            st.selectbox,
            _("Move to"),
            f"bin-destination-{self.key}",
            _NEW_BIN,
            options=list(destinations),
            format_func=destinations.get,
        )

        def move_categories() -> None:
            index = None if get_index() == _NEW_BIN else get_index()
            self._apply_edit(edits.move_categories, self.layout, get_codes(), index)

        controls.render_button(_("Move"), "bin-edit", move_categories, type="primary")

    # Special codes

    def _render_special_codes(self) -> None:
        rendering.render_note(_("A special code, such as -999 for “no record”, gets a bin of its own."))
        for index, code in enumerate(self.table.settings.special_codes):
            with st.container(horizontal=True, vertical_alignment="center"):
                rendering.render_text(f"{self._format_value(code.value)} {code.name}")
                remove = partial(self._apply_edit, edits.remove_special_code, code.value)
                controls.render_button(_("Remove"), f"bin-special-{index}", remove, type="tertiary")
        key = f"bin-special-value-{self.key}"
        if self.field.is_categorical:
            categories = self._describe_categories()
            get_value = controls.render_draft_input(
                st.selectbox, _("Code"), key, None, options=list(categories), format_func=categories.get, placeholder=""
            )
        else:
            get_value = controls.render_draft_input(st.text_input, _("Code"), key, "")
        get_name = controls.render_draft_input(
            st.text_input, _("Its meaning (optional)"), f"bin-special-name-{self.key}", "", max_chars=MAX_NAME_LENGTH
        )
        controls.render_button(
            _("Add the code"), "bin-edit", lambda: self._add_special_code(get_value(), get_name()), type="primary"
        )

    def _add_special_code(self, entry: int | str | None, name: str) -> None:
        values = [self.field.categories[entry]] if isinstance(entry, int) else self._parse_values(entry or "")
        if not values:
            raise DataError("Enter the special code first.")
        bins = session.get_analysis().bins.get_field_bins(self.field.name)
        for value in values:
            bins = edits.add_special_code(bins, value, name)
        _store_bins(bins)

    # The scorecard

    def render_usage(self) -> None:
        """Say whether the scorecard uses these bins, with the action that makes it do so."""
        study, name, model = self.study, self.field.name, self.study.analysis.model
        if len(study.prepared.target.categories) > 2:
            return
        with st.container(horizontal=True, vertical_alignment="center", key="bin-usage"):
            if not self.table.settings.is_edited:
                rendering.render_note(_("These bins are automatic. A scorecard chooses its own until you edit them."))
                pin = partial(self._apply_edit, edits.pin_bins, self.layout)
                controls.render_button(_("Use these bins in the scorecard"), "bin-edit", pin)
            elif name not in (*study.screening.kept, *model.forced_fields) or name in model.omitted_fields:
                rendering.render_warning(_("This field is left out, so the scorecard does not use these bins."))
                controls.render_button(_("Keep the field"), "bin-keep", _keep_field, name)
            elif study.method != "scorecard":
                rendering.render_note(_("A scorecard uses these bins as they are. The current method does not."))
                label = _("Switch to the scorecard")
                controls.render_button(label, "bin-method", session.set_setting, "model.method", "scorecard")
            else:
                rendering.render_note(_("The scorecard uses these bins as they are."))
                registry.render_link("tree", _("See the scorecard"))


def _keep_field(name: str) -> None:
    analysis = session.get_analysis()
    session.update_settings(
        screening=analysis.screening.with_overrules({name: True}),
        model=analysis.model.but(omitted_fields=[other for other in analysis.model.omitted_fields if other != name]),
    )
