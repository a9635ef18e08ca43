import polars as pl
import pytest

from bmix_core.cli.main import main


@pytest.fixture
def bmix(capsys, monkeypatch, tmp_path):
    """Runs a command in an empty folder and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        try:
            main([str(word) for word in words])
            code = 0
        except SystemExit as stop:
            code = stop.code
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed.err if status else printed.out

    return run


@pytest.fixture
def table():
    def read(path):
        return pl.read_csv(path, separator="\t", null_values="NA", infer_schema_length=None)

    return read
