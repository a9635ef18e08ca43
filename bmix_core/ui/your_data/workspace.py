"""One visitor's files and choices. They live in the visitor's own store and nowhere else."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from bmix_core.analysis.analysis import Analysis
from bmix_core.analysis.request import Request
from bmix_core.errors import InputError
from bmix_core.io.sources import Source
from bmix_core.ui import controls
from bmix_core.ui.server import visitor

READING, GENES, FITTING = "your-data-reading", "your-data-genes", "your-data-fitting"
"""The slots of the visitor's jobs."""

KINDS = {"associations": "Association results", "genotypes": "Genotypes"}

_VIEW: dict[str, Any] = {
    "way_forward": None,
    "view": None,
    "variant": None,
    "search": "",
    "show": "all",
    "affecting": [],
    "within": "",
    "height": None,
    "reach": "1 Mb",
    "across": None,
    "up": None,
    "locus_traits": [],
    "clauses": {},
    "draft": "",
    "drafts": 0,
    "is_refused": False,
    "answer": None,
    "first": None,
    "second": None,
    "parquet": False,
}
_DESELECTING = ("search", "affecting", "within")


@dataclass(frozen=True)
class Upload:
    """A file as it was given, and what the visitor has said about it. `serial` identifies it."""

    serial: int
    source: Source
    trait: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


class Uploads(tuple[Upload, ...]):
    """The state of a control that takes files."""


class Workspace:
    """One study.

    Attributes:
        options: The state of each control that was touched. With the false discovery rate, it
            alone decides the request.
        view: Choices that change what is shown, and not the analysis.
        refusals: For a control that takes files, why it did not take the last ones.
        all_traits: The traits that the request `surveyed` found; none if it failed.
        readable: The state of the controls that decide what is read, when that last succeeded.
        top_hits: The serials of the files that were found to hold top hits only.
    """

    def __init__(self, *, uses_genotypes: bool) -> None:
        self.uses_genotypes = uses_genotypes
        self.serials = count()
        self.clear()

    def clear(self) -> None:
        self.options: dict[str, Any] = {}
        self.view = dict(_VIEW)
        self.refusals: dict[str, list[InputError]] = {}
        self.top_hits: frozenset[int] = frozenset()
        self.keep(None)
        self.forget_reading()

    def set(self, name: str, state: Any) -> None:
        self.options[name], self.refusals = state, {}
        visitor.cancel(FITTING)

    def reset(self, name: str) -> None:
        self.options.pop(name, None)
        visitor.cancel(FITTING)

    def uploads(self) -> Iterator[Upload]:
        return (u for state in self.options.values() if isinstance(state, Uploads) for u in state)

    def forget_reading(self) -> None:
        self.all_traits: tuple[str, ...] = ()
        self.surveyed: Request | None = None
        self.readable: dict[str, Any] | None = None
        stop_jobs()

    def keep(self, fitted: Analysis | None) -> None:
        """The last result outlasts a slip, such as a wrong file, that is then taken back."""
        self.fitted, self.fitted_from = fitted, {upload.serial for upload in self.uploads()}
        self._memory: dict[str, tuple[Any, Any]] = {}
        self.view["variant"] = None  # Its row may now be another variant's.

    def remember[Value](self, name: str, key: Any, compute: Callable[[], Value]) -> Value:
        """The last value of this name, while `key` stays equal and the fit is the same."""
        entry = self._memory.get(name)
        if entry is None or entry[0] != key:
            entry = self._memory[name] = (key, compute())
        return entry[1]

    def __getitem__(self, name: str) -> Any:
        return self.view[name]

    def bind(self, name: str, *, among: Any = None, shown: Any = None) -> dict[str, Any]:
        """Arguments that make a widget show and change a choice of `view`."""
        value = self[name] if shown is None else shown
        if among is not None and value not in among:
            value = None
        return controls.bound(f"your-{name}", value, lambda new: self.choose(name, new))

    def choose(self, name: str, value: Any) -> None:
        self.view[name] = value
        if name in _DESELECTING:
            self.view["variant"] = None


def kind() -> str:
    return visitor.store().get("your-kind", "associations")


def choose_kind(chosen: str) -> None:
    visitor.store()["your-kind"] = chosen
    stop_jobs()


def studies() -> dict[str, Workspace]:
    """Each kind of data has its own, so that no option of one study reaches the other."""
    store = visitor.store()
    if "your-data" not in store:
        store["your-data"] = {name: Workspace(uses_genotypes=name == "genotypes") for name in KINDS}
    return store["your-data"]


def current() -> Workspace:
    return studies()[kind()]


def start_over() -> None:
    for workspace in studies().values():
        workspace.clear()


def stop_jobs() -> None:
    for slot in (READING, GENES, FITTING):
        visitor.cancel(slot)
