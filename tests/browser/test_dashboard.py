import csv
import re
import time

import psutil
import pytest
from playwright.sync_api import expect

from bmix_core.io.model_file import load_prior
from testkit import browser as harness
from testkit import walk
from testkit.browser import click_point, settle, type_number

TITLES = {
    "results": "Results",
    "": "Which variants affect which traits?",
    "mixtures": "Mixtures",
    "simulation": "Simulation",
    "prior": "Prior",
    "shared_or_linked": "Shared or linked?",
    "compare": "Compare methods",
    "learning": "Learning the weights",
    "plan": "Plan a study",
    "your_data": "Your data",
}
# It cannot end by itself during a test, however slow the browser is.
LONG_PLAN = "/plan?sample-sizes=9000_10000&replicates=1000"


def finding(page):
    return page.get_by_text("simulated variants, the").inner_text()


def copy(page, place):
    place.get_by_role("button", name="Copy", exact=True).click()
    return page.evaluate("navigator.clipboard.readText()")


@pytest.mark.parametrize("path", TITLES)
def test_a_deep_link_works_on_a_new_server_and_fits_a_phone(visit, path):
    with harness.streamlit_run() as new_server:
        page = visit(f"/{path}?seed=4", at=new_server, viewport=harness.PHONE)
        expect(page.locator("h1")).to_have_text(TITLES[path])
        assert page.url == f"{new_server.url}/{path}?seed=4"
        assert page.locator(f'{harness.ERRORS}, [role="dialog"]').count() == 0
        assert page.get_by_test_id("stSidebarNav").text_content().count("Compare methods") == 1
        assert page.get_by_test_id("stMain").evaluate("e => e.scrollWidth <= e.clientWidth")
        page.close()


def test_settings_survive_a_page_change_and_a_link_shows_another_browser_the_same(visit):
    page = visit("/simulation", permissions=["clipboard-read"])
    type_number(page, "Seed", 12)
    expect(page).to_have_url(re.compile(r"/simulation\?seed=12$"))
    page.get_by_role("link", name="Prior").click()
    page.get_by_role("button", name="Both", exact=True).first.click()
    expect(page).to_have_url(re.compile(r"/prior\?seed=12&patterns=.*M7_all_r-0.5$"))
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Results").click()
    expect(page.locator("h1")).to_have_text("Results")
    settle(page)
    page.get_by_role("button", name="Copy link").first.click()
    copied = copy(page, page.get_by_test_id("stPopoverBody"))
    assert copied == page.url

    other = visit(copied)
    assert finding(other) == finding(page)
    expect(other.get_by_role("cell", name="M7 · Both, correlation -0.5")).to_be_visible()


def test_controls_keep_their_values_across_pages(visit):
    page = visit("/simulation?seed=42&variants=60&fdr=0.025&weights=0.4_0.004_0.1_0_0.2_0.1_0.1")
    page.get_by_text("True weights").click()
    expect(page.locator(".st-key-weights-1")).to_contain_text("0.004")
    walk.go_to(page, "Results")
    page.get_by_role("button", name="As in the lecture").first.click()
    expect(page).to_have_url(re.compile("per-trait"))
    for title in ("Prior", "Compare methods"):
        walk.go_to(page, title)
        expect(page.locator("h1")).to_have_text(title)
        walk.agree(page)
    expect(page.get_by_role("spinbutton", name="Seed")).to_have_value("42")
    expect(page.get_by_role("spinbutton", name="False discovery rate")).to_have_value("0.025")


def test_back_retraces_edits_and_pages_to_the_defaults(visit, server):
    page = visit("/simulation")
    type_number(page, "Individuals", 20000)
    expect(page).to_have_url(re.compile("individuals=20000"))
    walk.go_to(page, "Mixtures")
    expect(page.locator("h1")).to_have_text("Mixtures")
    for query, shown in (("?individuals=20000", "20000"), ("", "10000")):
        settle(page)
        page.go_back()
        expect(page.get_by_role("spinbutton", name="Individuals")).to_have_value(shown)
        expect(page).to_have_url(f"{server.url}/simulation{query}")


def test_a_setting_past_its_end_is_corrected_in_the_address_without_trapping_back(visit, server):
    link = "variants=20&individuals=500&iteration=999"
    # With the fit cached, a slow browser gets the correction before it has changed the page.
    visit(f"/learning?{link}")
    page = visit(f"/mixtures?{link}")
    harness.slow_down(page, 4)
    walk.go_to(page, "Learning the weights")
    walk.agree(page, ("lowered", lambda url: "/learning" in url and "=999" not in url))
    page.go_back()
    expect(page).to_have_url(f"{server.url}/mixtures?{link}")


def test_shared_or_linked_follows_edits_page_changes_and_back(visit, local):
    page = visit("/shared_or_linked?r2=0.7", at=local)
    joint = page.get_by_test_id("stMetricValue").last
    linked = joint.inner_text()
    page.get_by_role("radio", name="One shared").click()
    walk.agree(page, ("shared", lambda url: "causes=shared" in url))
    assert joint.inner_text() != linked
    walk.go_to(page, "Mixtures")
    expect(page.locator("h1")).to_have_text("Mixtures")
    for query in ("causes=shared&r2=0.7", "r2=0.7"):
        settle(page)
        page.go_back()
        walk.agree(page, (query, lambda url, query=query: url.endswith(f"linked?{query}")))
    expect(joint).to_have_text(linked)
    type_number(page, "Seed", 7)
    page.get_by_role("slider", name="Effect on Weight").press("ArrowLeft")
    walk.agree(page, ("both edits", lambda url: url.endswith("seed=7&r2=0.7&effect-2=6.5")))


def test_a_command_can_be_copied_and_its_prior_saved(visit):
    link = "/results?variants=3001&individuals=5000&fdr=0.2&null-weight=4"
    page = visit(link, permissions=["clipboard-read"])
    assert copy(page, page.get_by_test_id("stMain")) == (
        "bmix evaluate --seed 1 --variants 3001 --individuals 5000 --method joint --fdr 0.2 "
        "--prior prior.json --out results"
    )
    with page.expect_download() as download:
        page.get_by_role("button", name="prior.json").first.click()
    assert load_prior(download.value.path()).null_weight == pytest.approx(0.4)


def test_no_toolbar_covers_a_legend_on_a_phone(visit):
    page = visit("/mixtures", viewport=harness.PHONE, has_touch=True, is_mobile=True)
    page.locator(".js-plotly-plot").first.tap()
    assert page.locator(".legend").count() > 0
    toolbars = page.locator('.modebar, [data-testid="stElementToolbar"]')
    expect(toolbars.filter(visible=True)).to_have_count(0)


def test_clicking_a_point_explains_it_and_the_table_downloads(visit):
    page = visit("/results")
    row = click_point(page, "posterior-scatter")
    expect(page).to_have_url(re.compile(rf"\?variant={row + 1}$"))
    sentence = page.get_by_text(f"v{row + 1:04} is pleiotropic with probability").inner_text()

    page.get_by_role("radio", name="Table").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the table").first.click()
    table = list(csv.DictReader(download.value.path().read_text().splitlines(), delimiter="\t"))
    assert len(table) == 1000
    assert table[row] == max(table, key=lambda line: float(line["beta_Height"]))
    assert f"{float(table[row]['p_pleiotropy']):.1%}" in sentence


def test_a_damaged_link_is_quoted_as_text(visit):
    typed = "**a** ![b](/c) www.example.invalid :red[d] $e$ <i>f</i>"
    warning = visit(f"/mixtures?seed={typed}").get_by_test_id("stAlert")
    assert f"seed={typed}: expected a whole number" in warning.inner_text().replace("\u2060", "")
    assert warning.locator("a, img, strong, i, .katex").count() == 0


@pytest.fixture
def slow_and_shared():
    """The shared limits allow only 100 studies, so each is slowed."""
    prelude = """
import time
from bmix_core.simulation import power
from bmix_core.ui.server import limits, visitor
limits.LOCAL, visitor.RECONNECT_SECONDS, fit_study = limits.SHARED, 0.2, power.fit_study
power.fit_study = lambda *args, **options: time.sleep(1) or fit_study(*args, **options)
"""
    with harness.bmix_app(prelude=prelude) as server:
        yield server


def test_a_long_plan_stalls_nobody_and_ends_when_stopped_or_abandoned(visit, slow_and_shared):
    longest = LONG_PLAN.replace("replicates=1000", "replicates=50")
    first, second = (visit(longest, at=slow_and_shared) for _ in range(2))
    bystander = visit("/results?view=table", at=slow_and_shared)
    first.get_by_role("button", name="Simulate 100 studies").first.click()
    expect(first.get_by_text("of 50")).to_be_visible()
    second.get_by_role("button", name="Simulate 100 studies").first.click()
    expect(second.get_by_text("waiting for 1 earlier job")).to_be_visible()
    before = finding(bystander)
    type_number(bystander, "Seed", 77)
    expect(bystander.get_by_text("simulated variants, the")).not_to_have_text(before)
    expect(second.get_by_text("waiting for 1 earlier job")).to_be_visible()

    first.close()
    expect(second.locator(harness.CHART).first).to_be_visible()
    second.get_by_role("button", name="Stop here").first.click()
    expect(second.get_by_text("Stopped after")).to_be_visible()


@pytest.mark.parametrize("change", ["seed", "reset"])
def test_a_plan_ends_when_its_settings_change_on_another_page(visit, local, change):
    page = visit(LONG_PLAN, at=local)
    page.get_by_role("button", name="Simulate 2,000 studies").first.click()
    expect(page.get_by_text("of 1000")).to_be_visible()
    walk.go_to(page, "Simulation")
    expect(page.locator("h1")).to_have_text("Simulation")
    if change == "seed":
        type_number(page, "Seed", 5)
    else:
        page.get_by_role("button", name="Reset").first.click()
    other = visit("/plan?variants=20&sample-sizes=300_400&replicates=2", at=local)
    other.get_by_role("button", name="Simulate 4 studies").first.click()
    expect(other.get_by_role("button", name="Download the table").first).to_be_visible()


@pytest.fixture(scope="module")
def local():
    prelude = "from bmix_core.ui.server import visitor; visitor.RECONNECT_SECONDS = 0.2"
    prelude += walk.SLOW_FITS
    with harness.bmix_app(prelude=prelude) as server:
        yield server


def test_a_random_walk_finds_every_page_as_its_address_says(visit, local):
    walk.Walk(visit(walk.START, at=local), seed=1).run(25)


def test_bmix_app_has_the_larger_limits_and_contacts_nobody_else(browser, local):
    page, requests = harness.new_page(browser), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"{local.url}/results?view=table&variants=3100&individuals=500&method=marginal")
    settle(page)
    assert "Among 3,100" in finding(page)
    page.get_by_role("link", name="Plan a study").click()
    expect(page.locator("h1")).to_have_text("Plan a study")
    assert [url for url in requests if not url.startswith((local.url, "data:", "blob:"))] == []
    page.context.close()


def test_an_upload_leaves_the_servers_memory_with_its_visitor(visit, local, tmp_path):
    def mib_in_use():
        return psutil.Process(local.pid).memory_info().rss / 2**20

    # One block this large goes straight back to the system when it is freed.
    (tmp_path / "zeros.tsv").write_bytes(bytes(80 * 2**20))
    page = visit("/your_data", at=local)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "zeros.tsv")
    expect(page.locator(harness.ERRORS)).to_be_visible()
    settle(page)
    freed = mib_in_use() - 70
    page.close()
    deadline = time.monotonic() + 20
    while mib_in_use() > freed and time.monotonic() < deadline:
        time.sleep(0.1)
    assert mib_in_use() <= freed
