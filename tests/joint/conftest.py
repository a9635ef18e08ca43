import numpy as np
import pytest

from bmix_core.io.plink import load_genotypes


@pytest.fixture(scope="session")
def lecture(reference):
    folder = reference / "lecture"
    return load_genotypes(folder / "genotypes", folder / "phenotypes.tsv")


@pytest.fixture
def rng():
    return np.random.default_rng(7)
