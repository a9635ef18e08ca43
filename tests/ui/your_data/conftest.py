import shlex

import pytest

from bmix_core.analysis import api
from bmix_core.cli.main import main
from bmix_core.simulation.files import write_study
from bmix_core.simulation.study import simulate
from bmix_core.ui import layout
from bmix_core.ui.your_data.views import downloads
from tests.ui.your_data.steps import command


@pytest.fixture(scope="session")
def plink(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(simulate(n_variants=66, n_individuals=1500), folder, genotypes=True)
    genotypes = {f"cohort{path.suffix}": path.read_bytes() for path in folder.glob("genotypes.*")}
    return genotypes, {"traits.tsv": (folder / "phenotypes.tsv").read_bytes()}, folder


@pytest.fixture
def fits(monkeypatch):
    """The requests that were fitted."""
    requests, original = [], api.run

    def counted(request, *rest, **options):
        requests.append(request)
        return original(request, *rest, **options)

    monkeypatch.setattr(api, "run", counted)
    return requests


@pytest.fixture
def reproduces(tmp_path, monkeypatch):
    """Runs the page's command among the visitor's `files`, and compares every table."""
    seen = {}

    def watch(module, name):
        original = getattr(module, name)

        def watched(*given, **options):
            seen[name] = (options, original(*given, **options))
            return seen[name][1]

        monkeypatch.setattr(module, name, watched)

    watch(layout, "copyable")
    watch(downloads, "files_of")
    monkeypatch.chdir(tmp_path)

    def reproduces(app, files):
        words = shlex.split(command(app))
        assert not app.error, app.error[0].value
        offered = seen["copyable"][0]["files"]
        assert not set(offered) & set(files)
        for name, content in (files | offered).items():
            (tmp_path / name).write_bytes(content)
        main(words[1:])
        tables = {name: write for name, write in seen["files_of"][1].items() if ".html" not in name}
        assert {path.name for path in tmp_path.glob("results/*.tsv")} <= set(tables)
        for name, write in tables.items():
            assert (tmp_path / "results" / name).read_bytes() == downloads.content(write), name

    return reproduces
