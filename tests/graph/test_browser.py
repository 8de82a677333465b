import os
import shutil
from urllib.parse import unquote, urlsplit

import pytest
from graph_support import AWKWARD_TRIPLES, password
from playwright.sync_api import expect, sync_playwright

from kcmc.graph.browser import intersection_link, subgraph_link
from kcmc.graph.triple import Triple

PLACES = [
    Triple(place, relation, value)
    for place, values in {
        "Bella & Co": ("italian", "cheap", "centre"),
        "O'Brien's #1": ("italian", "cheap", "centre"),
        "Café Roma": ("italian", "cheap", "north"),
    }.items()
    for relation, value in zip(("cuisine", "price", "area"), values, strict=True)
]


def triples_behind(database, link):
    query = unquote(link.partition("&arg=")[2])
    assert not set("&#") & set(query)
    paths = (record["path"] for record in database.stream(query))
    return [(p.start_node["name"], p.relationships[0].type, p.end_node["name"]) for p in paths]


def test_a_link_returns_exactly_its_triples_whatever_their_names(database, make_kb):
    others = [(head, "other", tail) for head, _, tail in AWKWARD_TRIPLES]
    kb = make_kb(AWKWARD_TRIPLES + others)
    make_kb(AWKWARD_TRIPLES)
    link = subgraph_link(database, kb, AWKWARD_TRIPLES * 2)
    assert triples_behind(database, link) == AWKWARD_TRIPLES


def test_an_intersection_shows_the_triples_that_it_matched(database, make_kb):
    wanted = {"price": "cheap", "area": "north"}
    link = intersection_link(database, make_kb(PLACES), ["Café Roma"], wanted)
    assert triples_behind(database, link) == PLACES[-2:]


def test_browser_draws_exactly_the_subgraph(database, make_kb):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    kb = make_kb([*PLACES, ("Bella & Co", "not_asked_for", "Café Roma")])
    # Triples that the KB lacks draw nothing, but make the link longer than a request may be.
    padding = [Triple(f"absent {number}", "r", "x") for number in range(300)]
    link = subgraph_link(database, kb, PLACES + padding)
    assert len(link) > 8192
    if screenshot := os.environ.get("KCMC_TEST_SCREENSHOT"):
        link = subgraph_link(database, kb, PLACES)

    with sync_playwright() as playwright:
        host = urlsplit(link).hostname
        only_this_host = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {host}"
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_this_host])
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(90_000)
        requests = []
        page.on("request", lambda request: requests.append(request))
        page.goto(link)
        page.get_by_test_id("password").fill(password())
        page.get_by_test_id("connect").click()
        page.get_by_text("autoComplete").first.wait_for()
        page.get_by_test_id("editor-Run").click()
        page.locator("svg g.node").first.wait_for()

        drawn = page.locator("svg g.relationship")
        expect(drawn).to_have_count(len(PLACES))
        triples = drawn.evaluate_all(
            """all => all.map(({__data__: r}) =>
                 [r.source.propertyMap.name, r.type, r.target.propertyMap.name])"""
        )
        assert sorted(map(tuple, triples)) == sorted(PLACES)
        expect(page.locator("svg g.node")).to_have_count(7)
        expect(page.locator("svg g.node", has_text="italian")).to_be_visible()
        elsewhere = [r for r in requests if urlsplit(r.url).hostname not in (host, None)]
        assert [r.url for r in elsewhere if r.failure != "csp"] == []
        if screenshot:
            page.wait_for_timeout(3000)  # The layout settles.
            page.screenshot(path=screenshot)
