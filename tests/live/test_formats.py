"""pprof, folded stacks, CSV and the HTML report, read by the real pprof and a real browser."""
import csv
import io
import json
import re
import shutil
import subprocess

import pytest

from browser import Browser
from harness import App, Cli, app_command, dotnet_host

HOLDER = "Shop.Ledger.Orders"
# As long as the names that they replace in a file.
AWKWARD_NAMES = {"Shop.Customer": "=1+1,\"x\";@y z", "Shop.Product": "</script><b>"}


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    """Snapshots 1 to 5 of growing orders; 6 has no graph; 7 is an import with awkward type names."""
    if not dotnet_host():
        pytest.skip("needs .NET 10")
    folder = tmp_path_factory.mktemp("formats")
    with Cli(folder / "store") as client, App(app_command()) as app:
        app.say("arrays", 1, 2)
        for _ in range(5):
            app.say("orders", 4000)
            client.run("collect", app.pid, "-o", folder / "last.gcdump")
        client.run("collect", app.pid, "--types-only")
        content = (folder / "last.gcdump").read_bytes()
        for name, awkward in AWKWARD_NAMES.items():
            content = content.replace(name.encode(), awkward.encode())
        (folder / "awkward.gcdump").write_bytes(content)
        client.run("import", folder / "awkward.gcdump")
        yield client


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and ChromeDriver")
    with Browser(tmp_path_factory.mktemp("profile")) as chromium:
        yield chromium


@pytest.fixture
def show(cli, browser, tmp_path):
    def export_and_open(snapshot, **options):
        cli.run("export", snapshot, "-o", tmp_path / "report.html")
        browser.open(tmp_path / "report.html", **options)
    yield export_and_open
    assert browser.complaints() == []


def exported(cli, snapshot, form):
    return cli.run("export", snapshot, "--format", form, "-o", "-").stdout


def heap_and_holder_bytes(cli, snapshot):
    answer = cli.json("holders", snapshot)
    holder = next(row for row in answer["holders"] if row["name"] == HOLDER)
    return answer["snapshot"]["bytes"], holder["retained_bytes"]


def test_pprof_shows_our_totals(cli, tmp_path):
    if not shutil.which("go"):
        pytest.skip("needs Go's pprof")
    cli.run("export", 5, "-o", tmp_path / "heap.pb.gz")
    top = subprocess.check_output(["go", "tool", "pprof", "-top", "-unit=B", "-nodefraction=0", "-symbolize=none",
                                   tmp_path / "heap.pb.gz"], text=True)
    heap, held = heap_and_holder_bytes(cli, 5)
    assert f"100% of {heap}B total" in top
    assert re.search(rf" {held}B +[\d.]+% +{HOLDER}\n", top)
    assert "System.Collections.Generic.List<Shop.Line>" in top


def test_folded_stacks_add_up(cli):
    for snapshot in [5, 7]:
        stacks = [line.rsplit(" ", 1) for line in exported(cli, snapshot, "folded").splitlines()]
        held = sum(int(size) for stack, size in stacks if stack.split(";")[0] == HOLDER)
        assert (sum(int(size) for _, size in stacks), held) == heap_and_holder_bytes(cli, snapshot)
    assert '=1+1,"x",@y z' in [stack.split(";")[-1] for stack, _ in stacks]
    assert "no graph" in cli.error("export", 6, "--format", "folded", "-o", "-")


def test_csv_has_every_type_and_no_formula(cli):
    rows = list(csv.DictReader(io.StringIO(exported(cli, 5, "csv"))))
    assert [(row["name"], int(row["bytes"]), int(row["retained_bytes"])) for row in rows] == [
        (row["name"], row["bytes"], row["retained_bytes"]) for row in cli.json("report", 5)["types"]]
    names = [row["name"] for row in csv.DictReader(io.StringIO(exported(cli, 7, "csv")))]
    assert "'" + AWKWARD_NAMES["Shop.Customer"] in names and not [name for name in names if name[0] in "=+-@"]


def test_the_report_leads_with_the_verdict_and_draws_the_series(cli, browser, show):
    show(5)
    verdict = browser.texts("section")[0]
    assert verdict.startswith("Managed memory is leaking") and "5 snapshots" in verdict and HOLDER in verdict
    assert re.search("Managed heap .*Resident ", browser.texts("#chart-legend")[0])
    assert browser.evaluate("""(canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height)
                               .data.some(Boolean))(document.querySelector('#chart canvas'))""")
    assert "Committed by the collector" in browser.texts("#ledger")[0] and "gen2" in browser.texts("#ledger")[0]


def test_the_flame_graph_is_to_scale_coloured_by_growth_and_zooms(cli, browser, show):
    def box(label):
        return browser.evaluate(f"""(box => [parseFloat(box.style.width), box.style.background])
                                    (document.querySelector('#flame [aria-label^="{label}"]'))""")

    show(5)
    heap, held = heap_and_holder_bytes(cli, 5)
    assert box(HOLDER)[0] == pytest.approx(100 * held / heap, abs=0.01)
    assert re.search(r"--grew\) [89]\d", box(HOLDER)[1]) and " 0%" in box("System.Int64[]")[1]
    browser.act('#flame [aria-label^="Shop.Order,"]', "click")
    assert box("Shop.Order,")[0] == 100 and browser.texts("#flame .above") == ["The whole heap", "Ledger.Orders"]
    assert "20,000 objects" in browser.texts("#flame-detail")[0]
    browser.act("#flame .above", "click")
    assert box("Shop.Order,")[0] < 100


def test_the_type_table_sorts_and_searches(cli, browser, show):
    show(5)
    types = cli.json("report", 5)["types"]
    assert browser.texts("#type-rows .code")[:3] == [row["name"] for row in types[:3]]
    browser.act("#type-search", "value", text="shop.line")
    browser.act("#type-head th:nth-child(3) button", "click")
    assert browser.texts("#type-rows tr:first-child td")[:4] == ["Shop.Line", "SampleApp.dll", "60,000", "+48,000"]
    browser.act("#type-head th:first-child button", "click")
    assert browser.texts("#type-rows .code") == sorted(row["name"] for row in types if "Shop.Line" in row["name"])


def test_names_stay_text_in_a_report_of_one_snapshot(browser, show):
    show(7)
    browser.act("#type-more", "click")
    assert set(AWKWARD_NAMES.values()) <= set(browser.texts("#type-rows .code"))
    assert browser.texts("#verdict h2") == ["Too few snapshots to judge growth"] and not browser.texts("#types b")


def test_a_snapshot_with_no_graph_has_a_report(browser, show):
    show(6, width=420)
    assert browser.texts("#verdict h2") == ["No verdict"] and "Shop.Line" in browser.texts("#type-rows .code")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 420


def luminance(colour):
    channels = [float(part) / (1 if colour.startswith("color(") else 255) for part in re.findall(r"[\d.]+", colour)]
    return sum(weight * (value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4)
               for weight, value in zip([0.2126, 0.7152, 0.0722], channels))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks_for(browser, show, scheme):
    show(5, scheme=scheme)
    pairs = browser.evaluate("""[...document.querySelectorAll('body :not(script)')]
        .filter(e => e.offsetParent && [...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim()))
        .map(e => {
            let behind = e;
            while (getComputedStyle(behind).backgroundColor === 'rgba(0, 0, 0, 0)') behind = behind.parentElement;
            return [getComputedStyle(e).color, getComputedStyle(behind).backgroundColor];
        })""")
    assert len(pairs) > 100 and (luminance(pairs[0][1]) < 0.1) == (scheme == "dark")
    for pair in pairs:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_a_page_with_too_many_types_keeps_those_that_changed_most(start_app, tmp_path):
    app = start_app()
    app.say("types", 7000)
    app.say("orders", 20000)
    with Cli(tmp_path / "store") as cli:
        cli.run("collect", app.pid)
        app.say("clear")
        cli.run("collect", app.pid)
        document = json.loads(re.search('application/json">(.*?)</script>', exported(cli, 2, "html"))[1])
        distinct = len(cli.json("sql", "SELECT DISTINCT name, module FROM types"))
    assert document["omitted_types"] > 1000 and len(document["types"]) + document["omitted_types"] == distinct
    [orders] = (row for row in document["types"][:12] if row["name"] == "Shop.Order")
    assert (orders["count"], orders["count_delta"]) == (0, -20000)
