"""Contracts with Streamlit's private API. A failure after an upgrade means that streamlit_compat.py must change."""

import ast
import asyncio
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

from streamlit.runtime import Runtime, RuntimeConfig
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.testing.v1 import AppTest
from streamlit.web.server.starlette import starlette_auth_routes, starlette_server_config

from dashboard import streamlit_compat

COMPAT_PATH = Path(streamlit_compat.__file__)
PUBLIC_MODULES = {"streamlit", "streamlit.typing"}


def run_script(render_app):
    app = AppTest.from_function(render_app, default_timeout=60).run()
    assert not app.exception
    return app


def list_private_imports(source):
    """Return the private Streamlit names that `source` imports. `from streamlit import x` may name a submodule."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level and node.module != "streamlit.typing":
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return [name for name in names if name.split(".")[0] == "streamlit" and name not in PUBLIC_MODULES]


def test_no_other_module_imports_a_private_streamlit_module():
    imports = {path: list_private_imports(path.read_text("utf-8")) for path in COMPAT_PATH.parent.rglob("*.py")}
    assert {"streamlit.runtime", "streamlit.web.bootstrap"} <= set(imports.pop(COMPAT_PATH))
    assert {path: names for path, names in imports.items() if names} == {}


def test_config_options_override_the_defaults():
    # In a subprocess, because the configuration is global.
    code = (
        "import streamlit as st; from dashboard.streamlit_compat import load_config_options;"
        "load_config_options({'server.port': 8765, 'server.baseUrlPath': 'team'});"
        "print(st.get_option('server.port'), st.get_option('server.baseUrlPath'))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=COMPAT_PATH.parents[1], text=True)
    assert output.split() == ["8765", "team"]


def test_a_closed_session_cannot_be_resumed(tmp_path, monkeypatch):
    script_path, id_path = tmp_path / "script.py", tmp_path / "session_id"
    script_path.write_text(
        "from pathlib import Path; from dashboard.streamlit_compat import get_session_id\n"
        f"Path({str(id_path)!r}).write_text(get_session_id())"
    )
    monkeypatch.setattr(Runtime, "_instance", None)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a script run replaces it

    async def check_runtime():
        storage, uploads = MemoryMediaFileStorage("/media"), MemoryUploadedFileManager("/upload")
        runtime = Runtime(RuntimeConfig(str(script_path), storage, uploads))
        await runtime.start()
        try:
            session_id = runtime.connect_session(Mock(), {})
            runtime._session_mgr.get_session_info(session_id).session.request_rerun(None)
            async with asyncio.timeout(60):
                while not (id_path.exists() and id_path.read_text()):
                    await asyncio.sleep(0.01)
            assert id_path.read_text() == session_id
            runtime.disconnect_session(session_id)
            assert runtime.connect_session(Mock(), {}, session_id) == session_id
            streamlit_compat.close_session(session_id)
            assert runtime.connect_session(Mock(), {}, session_id) != session_id
        finally:
            runtime.stop()
            await runtime.stopped

    asyncio.run(check_runtime())


def test_the_oidc_constants_match_streamlit():
    paths = {route.name: route.path for route in starlette_auth_routes.create_auth_routes("")}
    assert (paths["login"], paths["logout"]) == (streamlit_compat.OIDC_LOGIN_PATH, streamlit_compat.OIDC_LOGOUT_PATH)
    assert starlette_server_config.USER_COOKIE_NAME == streamlit_compat.OIDC_COOKIE_PREFIX
    assert starlette_server_config.TOKENS_COOKIE_NAME.startswith(streamlit_compat.OIDC_COOKIE_PREFIX)


def test_containers_have_the_declared_type():
    def render_app():
        import streamlit as st

        from dashboard.streamlit_compat import Container

        st.session_state["result"] = isinstance(st.form("form").container(), Container.__value__)

    assert run_script(render_app).session_state["result"]


def test_a_fragment_run_is_recognized():
    def render_app():
        import streamlit as st

        from dashboard.streamlit_compat import is_fragment_run

        @st.fragment
        def render_fragment():
            st.button("Rerun")
            st.session_state["result"] = is_fragment_run()

        render_fragment()

    app = run_script(render_app)
    assert not app.session_state["result"]
    assert app.button[0].click().run().session_state["result"]


def test_the_script_thread_is_recognized():
    def render_app():
        import streamlit as st

        from dashboard.streamlit_compat import get_session_id, is_fragment_run, is_script_thread

        st.session_state["result"] = is_script_thread(), is_fragment_run(), bool(get_session_id())

    assert run_script(render_app).session_state["result"] == (True, False, True)
    assert not streamlit_compat.is_script_thread()


def test_an_upload_is_handled_once_and_released(monkeypatch):
    def render_app():
        import streamlit as st
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        from dashboard.ui.uploads import render_uploader

        received = st.session_state.setdefault("received", [])
        render_uploader("File", "file", lambda *file: received.append(file))
        sessions = get_script_run_ctx().uploaded_file_mgr.file_storage.values()
        st.session_state["retained"] = sum(map(len, sessions))

    app = run_script(render_app)
    app.file_uploader[0].upload("a.csv", b"a,b").run()
    assert (app.session_state["received"], app.session_state["retained"]) == ([("a.csv", b"a,b")], 0)
    assert app.run().session_state["received"] == [("a.csv", b"a,b")]
    # A second event that names a file which is already released.
    monkeypatch.setattr(MemoryUploadedFileManager, "get_files", lambda *arguments, **options: [])
    app.file_uploader[0].upload("a.csv", b"a,b").run()
    assert not app.exception and len(app.session_state["received"]) == 1


def test_the_session_state_does_not_yield_while_reruns_are_deferred():
    def render_app():
        import streamlit as st
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        from dashboard.streamlit_compat import defer_reruns

        yields = []
        vars(get_script_run_ctx().session_state)["_yield_callback"] = lambda: yields.append(None)
        with defer_reruns():
            st.session_state["deferred"] = True
        count_while_deferred = len(yields)
        st.session_state["immediate"] = True
        st.session_state["counts"] = count_while_deferred, len(yields)

    app = run_script(render_app)
    assert app.session_state["deferred"] and app.session_state["counts"] == (0, 1)


def test_a_generated_file_outlives_cleanups_within_the_grace_period(monkeypatch):
    storage = MemoryMediaFileStorage("/media")
    manager = MediaFileManager(storage)
    manager.add(b"report", "text/plain", "coordinates", "report.txt", is_for_static_download=True)
    manager.clear_session_refs()
    monkeypatch.setitem(streamlit_compat._last_times, "cleanup", time.monotonic())
    streamlit_compat.retain_downloads()
    for grace_seconds, file_count in ((30, 1), (-1, 0)):
        monkeypatch.setattr(streamlit_compat, "DOWNLOAD_GRACE_SECONDS", grace_seconds)
        for _ in range(3):
            manager.remove_orphaned_files()
        assert len(storage._files_by_id) == file_count
