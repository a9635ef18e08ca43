"""Every use of Streamlit beyond its public API. Check this module when raising its version."""

from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import parse_qsl

from streamlit import net_util
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import ScriptRunContext, get_script_run_ctx
from streamlit.runtime.state import SafeSessionState
from streamlit.typing import UploadedFile


def address_query() -> dict[str, str]:
    """The query in the address bar. `st.query_params` misses the Back button within one page."""
    return dict(parse_qsl(_context().query_string, keep_blank_values=True))


def came_through_history() -> bool:
    """Whether the browser's Back or Forward button started this run."""
    return _context().is_history_navigation


def release_uploads(files: Iterable[UploadedFile]) -> None:
    """Streamlit would otherwise hold these bytes even after the visitor removes the file."""
    context = _context()
    for file in files:
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Session:
    """One visitor's session, as the server holds it."""

    id: str
    state: SafeSessionState

    @classmethod
    def current(cls) -> Session:
        return cls(_context().session_id, _context().session_state)

    def erase_if_left(self) -> None:
        """Streamlit keeps a departed visitor's uploads until other visitors displace them."""
        runtime = Runtime.instance()
        if not runtime.is_active_session(self.id):
            runtime.close_session(self.id)
            # The server keeps its last session alive, and widgets' callbacks hold their data.
            self.state._state.clear()
            self.state._state._new_widget_state.widget_metadata.clear()


def run_server(arguments: list[str]) -> None:
    """`streamlit run` in this process."""
    from streamlit.web import cli

    # Streamlit asks an outside service for this whenever a foreign page tries to connect,
    # and has no option to stop it.
    if not hasattr(net_util, "get_external_ip"):
        raise RuntimeError("This version of Streamlit is not one that bmix supports.")
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]
    cli.main(["run", *arguments])


def _context() -> ScriptRunContext:
    context = get_script_run_ctx()
    assert context is not None
    return context
