"""The form that gives a database's address: typed on one's own machine, and chosen by name on a team server."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import streamlit as st

from analytics.databases.address import Address, create_server_address, is_database_url, parse_address
from analytics.errors import DataError
from analytics.messages import _
from analytics.sql.dialects import DIALECTS
lazy from analytics.tables.snapshot import TableOrigin

from ...server import access
from ...storage import addresses
from ...ui import controls, rendering

type AddressGetter = Callable[[], Address]

_SCHEMES = frozendict(postgres="postgresql", mysql="mysql", spark="sc", duckdb="duckdb", sqlite="sqlite")
_DEFAULT_PORTS = frozendict(postgresql=5432, mysql=3306, sc=15002)
_URL_KIND = "url"


def _list_matches(candidates: list[Address], origin: TableOrigin | None) -> list[Address]:
    """Return the `candidates` that can hold the table of `origin`, those with its connection's name first."""
    if origin is None:
        return candidates
    matches = [address for address in candidates if address.dialect.name == origin.dialect]
    return sorted(matches, key=lambda address: str(address) != origin.connection)


def _render_configured_choice(key: str, origin: TableOrigin | None) -> AddressGetter | None:
    offered = {address.name: address for address in _list_matches(list(access.current.connections or ()), origin)}
    if not offered:
        rendering.render_note(_("This server offers no such database connection. Ask its operator to add one."))
        return None
    is_unknown = origin is not None and origin.connection not in offered
    widget_key = f"{key}-connection"
    st.selectbox(
        _("Connection"), list(offered), None if is_unknown else 0, key=widget_key, placeholder=_("Choose"), width=320
    )

    def get_address() -> Address:
        if (name := st.session_state[widget_key]) not in offered:
            raise DataError("Choose a connection.")
        return offered[name]

    return get_address


def _describe_address(address: Address) -> str:
    return address.database if address.is_file else " · ".join(filter(None, [str(address), address.user]))


def _render_recent_choice(key: str, origin: TableOrigin | None) -> Address | None:
    """Return the remembered address that fills the form. An origin never fills it: it may be forged."""
    recent = {_describe_address(item): item for item in _list_matches(addresses.read_addresses(), origin)}
    if not recent:
        return None
    default = next((label for label, item in recent.items() if not origin or str(item) == origin.connection), "")
    label = controls.render_view_option(
        st.selectbox,
        _("Recent connections"),
        f"{key}-recent",
        default,
        options=[*recent, ""],
        format_func=lambda label: label or _("New connection"),
    )
    if label:
        controls.render_button(_("Forget"), f"{key}-forget", addresses.forget_address, recent[label], type="tertiary")
    return recent.get(label)


def _render_url_input(key: str) -> AddressGetter:
    st.text_input(_("URL"), key=f"{key}-url", type="password", placeholder="postgresql://user:password@host:5432/crm")

    def get_address() -> Address:
        address = parse_address(st.session_state[f"{key}-url"])
        return _resolve_file(address) if address.is_file else address

    return get_address


def _resolve_file(address: Address) -> Address:
    """Make the path absolute, so that it is remembered for any working directory."""
    return replace(address, database=str(Path(address.database).expanduser().absolute()))


def _render_file_input(key: str, initial: Address) -> AddressGetter:
    st.text_input(_("Path of the database file"), initial.database, key=f"{key}-path")

    def get_address() -> Address:
        path = st.session_state[f"{key}-path"].strip().strip('"')  # Windows copies a path with quotes
        if not path or not path.isprintable() or is_database_url(path):
            raise DataError("Give the path of the database file on this machine.")
        return _resolve_file(replace(initial, database=path))

    return get_address


def _render_server_inputs(key: str, initial: Address) -> AddressGetter:
    is_spark, port = initial.scheme == "sc", initial.port or _DEFAULT_PORTS[_SCHEMES[initial.dialect.name]]
    with st.container(horizontal=True):
        st.text_input(_("Host"), initial.host, key=f"{key}-host", placeholder="db.example.com")
        st.number_input(_("Port"), 1, 65_535, port, key=f"{key}-port", width=110)
        if not is_spark:
            st.text_input(_("Database"), initial.database, key=f"{key}-database")
            st.text_input(_("User"), initial.user, key=f"{key}-user")
        st.text_input(_("Token, if any") if is_spark else _("Password"), key=f"{key}-password", type="password")

    def get_address() -> Address:
        host, port, database, user, password = (
            st.session_state.get(f"{key}-{name}", "") for name in ("host", "port", "database", "user", "password")
        )
        address = create_server_address(initial.scheme, host, port, database, user).with_password(password)
        if (address.host, address.port) == (initial.host, initial.port or port):
            return replace(address, port=initial.port, options=(*initial.options, *address.options))
        return address

    return get_address


def render_address_form(key: str, origin: TableOrigin | None, on_submit: Callable[[AddressGetter], object]) -> None:
    """Render the form; `on_submit` receives a getter of its address. With `origin`, offer only its kind of database."""

    def render_submit_button(get_address: AddressGetter) -> None:
        controls.render_button(
            _("Connect"),
            f"{key}-connect",
            lambda: on_submit(get_address),
            widget=st.form_submit_button,
            type="primary",
            icon=":material/database:",
        )

    if not access.current.allows_any_address:
        if get_address := _render_configured_choice(key, origin):
            controls.render_button(_("Connect"), f"{key}-connect", lambda: on_submit(get_address), type="primary")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        recent = _render_recent_choice(key, origin)
        kinds = [*(name for name in _SCHEMES if origin is None or name == origin.dialect), _URL_KIND]
        kind = recent.dialect.name if recent else _render_kind_choice(key, kinds)
    form_key = f"{key}-{kind}-{hash(recent)}"
    with st.form(form_key, border=False):
        if kind == _URL_KIND:
            render_submit_button(_render_url_input(form_key))
        else:
            initial = recent or Address(_SCHEMES[kind])
            render_submit_button((_render_file_input if initial.is_file else _render_server_inputs)(form_key, initial))
    rendering.render_note(
        _("The address is remembered on this machine. A password is kept only while this tab is open.")
    )


def _render_kind_choice(key: str, kinds: list[str]) -> str:
    return controls.render_view_option(
        st.selectbox,
        _("Kind of database"),
        f"{key}-kind",
        kinds[0],
        options=kinds,
        format_func=lambda kind: _("Enter a URL") if kind == _URL_KIND else DIALECTS[kind].title,
        width=240,
    )
