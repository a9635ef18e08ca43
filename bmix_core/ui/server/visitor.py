"""What belongs to one visitor: their jobs and data. All of it goes when they leave."""

import asyncio
import contextlib
import gc
import uuid
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import wait
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from bmix_core.common import Progress
from bmix_core.ui.server.internals import Session
from bmix_core.ui.server.job_queue import HEAVY, QUICK, OutOfTimeError, QueuedJob
from bmix_core.ui.server.limits import Files, LimitError
from bmix_core.ui.text import escape

RECONNECT_SECONDS = 60
_POLL_SECONDS = 0.2


@dataclass
class _Visitor:
    session: Session
    jobs: dict[str, QueuedJob] = field(default_factory=dict)
    settings: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    """Per slot, the link settings that its job was started under."""
    store: dict[str, Any] = field(default_factory=dict)


def _release(visitor: _Visitor) -> None:
    for job in visitor.jobs.values():
        job.cancel()
    visitor.jobs.clear()
    visitor.store.clear()
    with contextlib.suppress(RuntimeError):  # Not on the server's loop: nobody disconnected.
        asyncio.get_running_loop().call_later(RECONNECT_SECONDS, _close, visitor)


def _close(visitor: _Visitor) -> None:
    visitor.session.erase_if_left()
    gc.collect()  # A failed job's traceback holds its input in a reference cycle.


@st.cache_resource(scope="session", on_release=_release, show_spinner=False)
def _visitor(token: str) -> _Visitor:
    return _Visitor(Session.current())


def _current() -> _Visitor:
    # Streamlit's test client gives all its sessions one id; the token keeps them apart.
    return _visitor(st.session_state.setdefault("visitor-token", uuid.uuid4().hex))


def arrive() -> None:
    """Watch for this visitor's leaving, even if they never start a job."""
    _current()


def store() -> dict[str, Any]:
    """A private dict that survives page changes and is emptied when the visitor disconnects."""
    return _current().store


def compute[Answer](
    slot: str,
    key: Hashable,
    work: Callable[[Progress], Answer],
    *,
    label: str,
    heavy: bool = True,
    while_waiting: Callable[[], None] = lambda: None,
    settings: Mapping[str, Any] | None = None,
    command: str = "",
    files: Files | None = None,
) -> Answer:
    """Queue `work`, show its progress, and return its answer or raise its error.

    The visitor keeps one job per `slot`. While `key` stays equal, reruns and page changes reuse
    that job, finished or not; a new key cancels it. So `key` must cover every input in full.
    `work` runs on another thread and must not call Streamlit.

    A change to any of `settings` cancels the job, on whichever page it is made. If the job runs
    out of time, `command` and its `files` are offered instead.
    """
    jobs = _current().jobs
    if not has_job(slot, key):
        cancel(slot)
        jobs[slot] = QueuedJob(key, work, HEAVY if heavy else QUICK)
        _current().settings[slot] = settings or {}
    job = jobs[slot]
    status = st.empty()
    while not (job.future.cancelled() or wait([job.future], _POLL_SECONDS).done):
        status.progress(job.fraction, escape(_describe(job, label)))
        while_waiting()
    status.empty()
    if job.is_cancelled:  # The visitor has left, or a newer run has replaced this one.
        st.stop()
    try:
        return job.future.result()
    except OutOfTimeError as error:
        raise LimitError(error.cause, command, files) from None


def has_job(slot: str, key: Hashable) -> bool:
    """Whether `compute` would reuse a job instead of starting one."""
    job = _current().jobs.get(slot)
    return job is not None and job.key == key


def cancel(slot: str) -> None:
    """Stop the job in `slot`, if there is one, and forget its answer."""
    if job := _current().jobs.pop(slot, None):
        job.cancel()


def cancel_outdated(settings: Mapping[str, Any]) -> None:
    """Stop every job that was started under settings other than these."""
    for slot, started_under in list(_current().settings.items()):
        if not started_under.items() <= settings.items():
            cancel(slot)


def _describe(job: QueuedJob, label: str) -> str:
    if ahead := job.jobs_ahead():
        return f"{label}: waiting for {ahead} earlier job{'s' * (ahead > 1)}"
    return f"{label}: {job.step}" if job.step else label
