import random
from urllib.parse import parse_qsl, urlencode

import pytest

from bmix_core.model.prior import lecture_prior
from bmix_core.simulation.settings import SimulationSettings
from bmix_core.ui.kinds import Choice, Number
from bmix_core.ui.links import link, recipes
from bmix_core.ui.links.codecs import Numbers, Pattern
from bmix_core.ui.links.settings import DEFAULTS, SETTINGS

# Links like this one are out in the world. Never edit it: make the code open it.
RELEASED_LINK = (
    "seed=7&variants=500&individuals=4000&allele-frequency=0.2&heritability=0.5_0.3_0.4"
    "&effect-variance=1.5&weights=0.5_0.1_0.1_0_0.1_0.1_0.1&noise-correlation=-0.25&traits=3"
    "&ld-block-size=5&ld-correlation=0.6&frequency-spread=0.1&sample-overlap=0.8&tail-df=4"
    "&method=marginal&prior-weights=fixed&prior-variance=3&null-weight=4"
    "&patterns=M1_first~M2_second_w0.5~M7_all_w2_r-0.4_v0.25&view=accuracy&threshold=0.8&fdr=0.1"
)


def decode(query):
    return link.decode(dict(parse_qsl(query, keep_blank_values=True)))


def test_a_released_link_still_opens_the_same_study():
    values, problems = decode(RELEASED_LINK)
    assert problems == []
    assert recipes.simulation(values) == SimulationSettings(
        seed=7,
        n_variants=500,
        n_individuals=4000,
        allele_frequency=0.2,
        heritability=(0.5, 0.3, 0.4),
        effect_variance=1.5,
        weights=(0.5, 0.1, 0.1, 0, 0.1, 0.1, 0.1),
        noise_correlation=-0.25,
        n_traits=3,
        ld_block_size=5,
        ld_correlation=0.6,
        frequency_spread=0.1,
        sample_overlap=0.8,
        tail_df=4,
    )
    prior = recipes.prior(values).build()
    assert prior.names == ("M1", "M2", "M7")
    assert prior.pattern_weights * 7.5 == pytest.approx([4, 1, 0.5, 2])
    assert prior.covariances[2, 0] == pytest.approx([0.75, -0.3, -0.3])
    assert (values["method"], values["prior-weights"]) == ("marginal", "fixed")
    assert (values["view"], values["threshold"], values["fdr"]) == ("accuracy", 0.8, 0.1)
    assert urlencode(link.encode(values)) == RELEASED_LINK


def test_what_a_link_leaves_out_is_the_lectures_study():
    assert link.encode(DEFAULTS) == {}
    assert recipes.simulation(DEFAULTS) == SimulationSettings()
    assert recipes.prior(DEFAULTS).build().to_dict() == lecture_prior().to_dict()
    assert (DEFAULTS["method"], DEFAULTS["prior-weights"]) == ("joint", "learned")


def random_value(form, rng):
    if isinstance(form, Choice):
        return rng.choice(list(form.labels))
    if isinstance(form, Numbers):
        length = rng.randint(form.fewest, form.most)
        return tuple(random_value(form.each, rng) for _ in range(length))
    if isinstance(form, Number):
        whole = isinstance(form.step, int)
        return (
            rng.randint(form.low, form.high)
            if whole
            else round(rng.uniform(form.low, form.high), 6)
        )
    return tuple(
        Pattern(number, rng.choice(["first", "second", "all"]), rng.choice([0, 1, 1e-7]), -0.3)
        for number in rng.sample(range(1, 100), rng.randint(1, 12))
    )


@pytest.mark.parametrize("seed", range(20))
def test_any_settings_survive_a_link_without_percent_escapes(seed):
    rng = random.Random(seed)
    values = {name: random_value(setting.codec, rng) for name, setting in SETTINGS.items()}
    query = urlencode(link.encode(values))
    assert "%" not in query
    assert decode(query) == (values, [])


@pytest.mark.parametrize(
    "damaged",
    [
        "variants=1.5",
        "variants=1e999",
        "heritability=nan",
        "heritability=",
        "weights=0.4_0.1",
        "method=best",
        "patterns=M1_fir",
        "patterns=M1_first~M1_second",
        "patterns=M4_all_r2",
        "patterns=M4_all_",
        "heritabilty=0.5",
    ],
)
def test_a_damaged_setting_is_named_and_the_rest_are_kept(damaged):
    values, (problem,) = decode(f"seed=3&{damaged}&utm_source=chat")
    assert problem.startswith(damaged.partition("=")[0])
    assert values == DEFAULTS | {"seed": 3}
