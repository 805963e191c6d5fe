"""The `ponkan` command: the dashboard, and the library's commands beside it."""

import atexit
import gc
import signal
from typing import Annotated

import typer

from analytics.cli.commands import app
from analytics.cli.options import Language
from analytics.cli.terminal import handle_command_errors
lazy from analytics.warmup import background

lazy from .server import access, runner

GC_THRESHOLD = 50_000  # allocations between collections; at the default, a quarter of the import time is collection

Port = Annotated[int | None, typer.Option(min=0, max=65535, help="Default: the first free port from 8501.")]


@app.callback(invoke_without_command=True)
def run_dashboard(
    context: typer.Context,
    port: Port = None,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in your browser.")] = True,
) -> None:
    """From a table to decision rules. With no command, opens the dashboard, for this machine only."""
    if context.invoked_subcommand is None:
        background.start_compilation()
        with handle_command_errors():
            runner.run_server("127.0.0.1", port, browser, access.AccessPolicy())


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 for every interface.")] = "127.0.0.1",
    port: Port = None,
    public_url: Annotated[str, typer.Option(help="The address that people type. Share links start with it.")] = "",
    language: Language = None,
) -> None:
    """Serve a team, behind a sign-in.

    Set PONKAN_PASSWORD; or, for OIDC, PONKAN_OIDC_METADATA_URL, PONKAN_OIDC_CLIENT_ID and PONKAN_OIDC_CLIENT_SECRET.
    PONKAN_CONNECTIONS names the file of the databases that users may read.
    """
    background.start_compilation()
    with handle_command_errors(language):
        runner.run_server(host, port, False, runner.read_access_policy(host, public_url))


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl+C
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # the interpreter then exits without traversing every module's objects
    app(prog_name="ponkan")
