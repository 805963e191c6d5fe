"""A server process for the browser tests, and waiting until Streamlit has finished rendering."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import psutil

from analytics.study.analysis import Analysis
from dashboard.storage.store import Store
from tests.support.customers import make_customers

ROOT = Path(__file__).parents[2]
VIEWPORT = {"width": 1366, "height": 768}
_IS_IDLE_SCRIPT = Path(__file__).with_name("is_idle.js").read_text("utf-8")


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_idle(page, timeout=120_000):
    page.evaluate("window.idleSince = 0")
    page.wait_for_function(_IS_IDLE_SCRIPT, timeout=timeout, polling=25)


def create_saved_analysis(server, owner="local"):
    """Create an analysis of a small churn table directly in the store of `owner` on `server`, and return it."""
    with patch.dict(os.environ, PONKAN_HOME=str(server.home)):
        return Store(owner).create_analysis("customers.csv", make_customers().to_csv(index=False).encode(), Analysis())


class Server:
    """A `ponkan` subprocess on a free port. `{port}` in `arguments` is replaced by that port."""

    def __init__(self, home, arguments=("--no-browser",), environment=None, command=None, working_directory=ROOT):
        self.home, self.working_directory, self.port = Path(home), working_directory, find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = self.home / "server.log"
        self.environment = {"PONKAN_HOME": str(home), "PONKAN_WARM_UP": "0"} | (environment or {})
        program = command or [sys.executable, "-m", "dashboard"]
        self.command = [
            *program,
            *(argument.format(port=self.port) for argument in arguments),
            "--port",
            str(self.port),
        ]

    def start(self):
        self.home.mkdir(parents=True, exist_ok=True)
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.working_directory, env=os.environ | self.environment, stdout=log, stderr=log
            )
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                build_opener(ProxyHandler({})).open(f"{self.url}/_stcore/health", timeout=60).close()
            except HTTPError as response:  # any HTTP response means that the server is listening
                response.close()
            except OSError:
                time.sleep(0.05)
                continue
            return self
        self.stop()
        raise RuntimeError(f"The server did not start:\n{self.log_path.read_text()}")

    def stop(self):
        """Kill the server and its child processes, without a graceful shutdown."""
        children = psutil.Process(self.process.pid).children() if self.process.poll() is None else []
        for process in (self.process, *children):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    __enter__ = start

    def __exit__(self, *error):
        self.stop()
