"""A visitor who wanders over the simulation pages, checking each against its address."""

import functools
import random
import time
from urllib.parse import parse_qsl, urlsplit

from bmix_core.simulation.pair import simulate_pair
from bmix_core.simulation.scoring import shared_signals
from bmix_core.simulation.study import fit_study, simulate
from bmix_core.ui.kinds import Choice
from bmix_core.ui.links import link, recipes
from bmix_core.ui.links.codecs import Numbers
from bmix_core.ui.links.settings import SETTINGS
from bmix_core.ui.shell import PAGES
from bmix_core.ui.studies import fit_pair
from bmix_core.ui.views.pair import chance
from testkit import browser as harness

# For `bmix_app`: fits that last long enough to be interrupted.
SLOW_FITS = """
import time
from bmix_core.ui import studies
fit_study = studies.fit_study
studies.fit_study = lambda *args, **options: time.sleep(0.4) or fit_study(*args, **options)
fit_pair = studies.fit_pair
studies.fit_pair = lambda *args: time.sleep(0.4) or fit_pair(*args)
"""
START = "/simulation?seed=42&variants=60&individuals=600"

_PATHS = {
    title: "/" + name * (name != "overview")
    for pages in PAGES.values()
    for name, title, _ in pages
    if name != "your_data"
}
_TYPED = {
    "seed": (1, 7, 42, 4_000_000_000),
    "variants": (40, 60, 90),
    "individuals": (400, 600, 20_000),
    "fdr": (0.004, 0.05, 0.2),
    "prior-variance": (0.5, 3),
    "null-weight": (0.004, 1, 5),
    "M4-weight": (0, 2.5),
    "M5-correlation": (-0.1, 0.25),
    "variant": (3, 11),
    "replicates": (2, 4),
    "target-power": (0.3, 0.5),
}
_BUTTONS = ("lecture", "add-", "remove-", "iteration-Step", "iteration-Finish")
# Each keyed control's value as the visitor sees it, the sentence of findings, and `p_shared`.
_SHOWN = """() => {
    const shown = {};
    for (const box of document.querySelectorAll('.stElementContainer[class*="st-key-"]')) {
        const key = box.className.match(/st-key-(\\S+)/)[1];
        const field = box.querySelector('input[type=number]');
        const thumb = box.querySelector('[data-testid="stSliderThumbValue"]');
        if (field || thumb) shown[key] = field ? field.value : thumb.textContent;
        else if (box.querySelector('[role=radio]') && key !== 'scenario')
            shown[key] = box.querySelector('[aria-checked=true]')?.textContent ?? '';
    }
    const text = document.querySelector('[data-testid="stMain"]')?.innerText ?? '';
    const joint = text.match(/Joint answer\\s+(.+)/)?.[1];
    return [location.href, shown, text.match(/Among .* in all\\./)?.[0], joint];
}"""


def values_of(url):
    values, problems = link.decode(dict(parse_qsl(urlsplit(url).query)))
    assert not problems, problems
    return values


def _expected(key, values):
    if key in values:
        codec = SETTINGS[key].codec
        return codec.labels[values[key]] if isinstance(codec, Choice) else values[key]
    name, _, part = key.rpartition("-")
    if name == "iteration-of":
        return values["iteration"]
    if name in values and isinstance(SETTINGS[name].codec, Numbers):
        return values[name][min(int(part), len(values[name]) - 1)]
    return next((getattr(p, part) for p in values["patterns"] if p.name == name), "removed")


@functools.lru_cache(64)
def _calls(settings, prior, method, weights, fdr):
    options = {"method": method, "prior": prior.build(), "fixed_weights": weights == "fixed"}
    study = simulate(settings)
    result = fit_study(study, **options)
    if signals := shared_signals(study, result, fdr):
        return f"{signals[0]:,} shared"
    return f"{result.calls(fdr).sum():,} that"


@functools.lru_cache(64)
def _p_shared(settings):
    loci = fit_pair(simulate_pair(settings)).fine_mapping.loci
    return chance(loci[0].p_shared) if loci else "No signal"


def differences(page):
    """Every control or finding that differs from what the address says."""
    url, shown, finding, joint = page.evaluate(_SHOWN)
    values, wrong = values_of(url), []
    for key, text in shown.items():
        wanted = _expected(key, values)
        seen = text if isinstance(wanted, str) else float(text) if text else None
        if seen != wanted:
            wrong.append(f"{key} shows {text!r}, not {wanted!r}")
    if finding:
        analysis = values["method"], values["prior-weights"], values["fdr"]
        calls = _calls(recipes.simulation(values), recipes.prior(values), *analysis)
        if f"the {values['method']} method finds {calls}" not in finding:
            wrong.append(f"{finding!r} should say {calls!r}")
    if joint and joint != (wanted := _p_shared(recipes.pair(values))):
        wrong.append(f"p_shared is {joint}, not {wanted}")
    return wrong


def agree(page, *conditions):
    """Wait until the settled page matches its address, and the address meets `conditions`."""
    deadline = time.monotonic() + harness.PATIENCE_MS / 1000
    while True:
        page.wait_for_timeout(200)
        harness.settle(page)
        url = page.url
        wrong = differences(page) + [f"not {what}" for what, holds in conditions if not holds(url)]
        if not wrong and page.evaluate(harness.SETTLED) and url == page.url:
            return
        assert time.monotonic() < deadline, (url, wrong)


def go_to(page, title):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()


class Walk:
    """Each move returns what must then be true of the address, as (words, test) pairs."""

    def __init__(self, page, seed):
        self.page, self.rng, self.log = page, random.Random(seed), []
        self.addresses = [page.url]

    def run(self, steps):
        moves = [self.type, self.type, self.slide, self.choose, self.press, self.hurry]
        moves += [self.change_page, self.change_page, self.back, self.back, self.reload]
        try:
            while steps:
                move = self.rng.choice(moves)
                if (conditions := move()) is None:
                    continue
                agree(self.page, *conditions)
                if self.page.url != self.addresses[-1]:
                    self.addresses.append(self.page.url)
                if move == self.hurry:  # How many entries it left in the history is a race.
                    self.addresses = [self.page.url]
                steps -= 1
        except Exception as error:
            error.add_note("\n".join(self.log))
            raise

    def _pick(self, selector):
        found = self.page.locator(selector).filter(visible=True).all()
        return self.rng.choice(found) if found else None

    def _key(self, control):
        return control.evaluate(
            "e => e.closest('.stElementContainer').className.match(/st-key-(\\S+)/)[1]"
        )

    def _changes(self):
        before = self.page.url
        return [("changed", lambda url: url != before)]

    def type(self):
        field = self._pick(", ".join(f".st-key-{key} input" for key in _TYPED))
        if field is None:
            return None
        key = self._key(field)
        value = self.rng.choice(_TYPED[key])
        self.log.append(f"type {key}={value}")
        field.fill(str(value))
        field.press("Enter")
        return [(self.log[-1], lambda url: _expected(key, values_of(url)) == value)]

    def slide(self):
        if (slider := self._pick('[data-testid="stSlider"]:not(:has(input:disabled))')) is None:
            return None
        thumb, changes = slider.get_by_role("slider"), self._changes()
        at_start = thumb.evaluate("e => e.value === e.min")
        self.log.append(f"slide {self._key(slider)}")
        thumb.press("ArrowRight" if at_start else "ArrowLeft")
        return changes

    def choose(self):
        option = self._pick("[role=radio][aria-checked=false]:not(.st-key-scenario *)")
        if option is None:
            return None
        changes = self._changes()
        self.log.append(f"choose {option.inner_text()}")
        option.click()
        return changes

    def press(self):
        button = self._pick(", ".join(f'[class*="st-key-{k}"] button:enabled' for k in _BUTTONS))
        if button is None:
            return None
        changes = self._changes()
        self.log.append(f"press {self._key(button)}")
        button.click()
        return changes

    def change_page(self):
        title, query = self.rng.choice(list(_PATHS)), urlsplit(self.page.url).query
        self.log.append(f"go to {title}")
        go_to(self.page, title)
        return [(self.log[-1], lambda url: urlsplit(url)[2:4] == (_PATHS[title], query))]

    def hurry(self):
        """An edit, and another or a page change without waiting for the fit."""
        if (first := self.type()) is None:
            return None
        typed = self.log[-1].partition("=")[0]
        self.page.wait_for_timeout(self.rng.choice([0, 100, 300]))
        self.log.append("and at once")
        if self.rng.random() < 0.5:
            self.change_page()
            return first
        second = self.type() or []
        return second if self.log[-1].partition("=")[0] == typed else first + second

    def back(self):
        if len(self.addresses) < 2:
            return None
        self.addresses.pop()
        wanted = self.addresses[-1]
        self.log.append(f"back to {wanted}")
        self.page.go_back()
        return [(self.log[-1], lambda url: url == wanted)]

    def reload(self):
        before = self.page.url
        self.log.append("reload")
        self.page.reload()
        return [("reloaded", lambda url: url == before)]
