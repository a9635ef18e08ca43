"""Imports flow one way, and the layout stays easy to take in."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "bmix_core"
# Within each package, a part may import from itself and from earlier rows only.
LAYERS = {
    "": [
        "errors flags common parallel version",
        "cluster",
        "model",
        "io",
        "analysis",
        "simulation",
        "streaming figures",
        "report",
        "ui",
        "cli",
        "__init__ __main__",
    ],
    "model": [
        "prior",
        "options data heritability",
        "engine",
        "calls",
        "fitted choices fine_mapping",
        "result notes",
        "ld",
        "learning association",
        "mixture signals",
        "regression",
        "questions",
        "summaries",
    ],
    "io": ["sources", "file_set tables", "variants", "associations"],
}
ONLY_IN = {
    "streamlit": "ui/",
    "streamlit.runtime": "ui/server/internals.py",
    "numba": "model/engine/compiled.py",
    "distributed": ("streaming/", "cluster.py"),
}
MODULES = sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py"))


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def imported_by(path):
    for node in nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", LAYERS)
def test_no_part_imports_one_beside_or_above_it(package):
    """Parts that no row names come last, and may import each other."""
    level = {part: row for row, parts in enumerate(LAYERS[package]) for part in parts.split()}
    prefix = ".".join(filter(None, ["bmix_core", package])) + "."
    upward = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in (PACKAGE / package).rglob("*.py")
        for own in [path.relative_to(PACKAGE / package).parts[0].removesuffix(".py")]
        for name in imported_by(path)
        for other in [name.removeprefix(prefix).partition(".")[0]]
        if name.startswith(prefix) and other != own and level.get(other, 99) >= level.get(own, 100)
    ]
    assert upward == []


def test_there_is_no_import_cycle_even_in_type_hints():
    paths = {
        "bmix_core."
        + module.removesuffix(".py").removesuffix("/__init__").replace("/", "."): module
        for module in MODULES
    }
    graph = {
        own: {name if name in paths else name.rpartition(".")[0] for name in names}
        for own, module in paths.items()
        for names in [imported_by(PACKAGE / module)]
    }
    assert set(TopologicalSorter(graph).static_order()) >= paths.keys()


def test_no_two_classes_share_a_name():
    found = (node for module in MODULES for node in nodes(PACKAGE / module))
    names = Counter(node.name for node in found if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize(("library", "home"), ONLY_IN.items())
def test_a_library_stays_in_its_place(library, home):
    users = [
        module
        for module in MODULES
        if any(f"{name}.".startswith(f"{library}.") for name in imported_by(PACKAGE / module))
    ]
    assert users and [module for module in users if not module.startswith(home)] == []


def test_no_folder_is_crowded():
    folders = {(PACKAGE / module).parent for module in MODULES}
    assert [folder.name for folder in folders if len(list(folder.glob("[!_]*.py"))) > 16] == []


def test_only_the_interfaces_name_flags():
    naming = [
        f"{module}: {node.value}"
        for module in MODULES
        if module.startswith(("model/", "io/", "simulation/", "streaming/", "figures/"))
        for node in nodes(PACKAGE / module)
        if isinstance(node, ast.Constant) and re.search(OWN_FLAG, str(node.value))
    ]
    assert naming == []


# PLINK's own flags name its formats.
OWN_FLAG = r"(?<![\w-])--(?!glm|assoc|linear|logistic|make-|no-split)[a-z]"


@pytest.mark.parametrize(("one", "other"), [("tests", "benchmarks"), ("benchmarks", "tests")])
def test_tests_and_benchmarks_share_only_the_testkit(one, other):
    paths = [*(ROOT / one).rglob("*.py"), *(ROOT / "testkit").rglob("*.py")]
    assert [p.name for p in paths for name in imported_by(p) if name.startswith(f"{other}.")] == []
