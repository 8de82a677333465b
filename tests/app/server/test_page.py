import shutil
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect, sync_playwright
from server_support import PHONE, SEARCH, served, triples_of

from kcmc.app import Bot

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page() as opened:
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
    assert not errors


def say(page, text):
    """Types where the focus is, and waits for the reply."""
    replies = page.locator(".reply")
    before = replies.count()
    expect(page.get_by_label("Message", exact=True)).to_be_focused()
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")
    replies.nth(before).wait_for()
    return replies.nth(before)


def offer_of(bot):
    """The restaurant that the bot offers, and its phone number."""
    name = bot.conversation().say(SEARCH).matches.subjects[0]
    return next(triple for triple in triples_of(bot) if triple[:2] == (name, "phone"))


def test_selecting_a_copied_word_shows_its_triple(page, url, bot, database):
    requested, phone = [], offer_of(bot)
    page.on("request", lambda request: requested.append(request.url))
    page.goto(url)
    offer = say(page, SEARCH)
    say(page, PHONE).get_by_role("button", name=phone.tail).click()

    expect(page.locator(".source .triple span")).to_have_text(list(phone))
    link = page.locator(".source a").get_attribute("href")
    assert link.startswith(database.browser)
    (record,) = database.stream(unquote(link.partition("&arg=")[2]))
    assert [node["name"] for node in record["path"].nodes] == [phone.head, phone.tail]
    expect(page.locator("#subgraph .used")).to_contain_text([phone.tail])
    lights = page.locator("#subgraph .tail").evaluate_all(
        "all => all.map(node => [Number(node.style.getPropertyValue('--light')), node.title])"
    )
    assert max(lights)[1] == ", ".join(phone)
    for shown in ("cuisine Italian", "area north", phone.head):
        expect(page.locator("#constraints")).to_contain_text(shown)

    offer.get_by_role("button", name=phone.head).click()
    expect(page.locator(".source")).to_contain_text(phone.tail)
    expect(page.get_by_role("log")).not_to_contain_text("api_call")
    assert all(address.startswith(url) for address in requested)


def test_it_works_by_keyboard_at_a_phones_width(page, url):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(url)
    word = say(page, SEARCH).get_by_role("button").last
    page.keyboard.press("Shift+Tab")
    expect(word).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".source")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.keyboard.press("Escape")
    expect(page.locator(".source")).to_have_count(0)
    page.get_by_role("button", name="New chat").press("Enter")
    expect(page.get_by_role("log")).to_be_empty()


def test_markup_in_a_message_or_a_name_stays_text(page, bot, demo_run, make_kb):
    phone = offer_of(bot)
    renamed = {phone.head: f"Café {MARKUP}", phone.tail: f"555 {MARKUP}"}
    kb = make_kb([tuple(renamed.get(name, name) for name in fact) for fact in triples_of(bot)])
    with Bot.load(demo_run, kb=kb) as marked_up, served(marked_up) as url:
        page.goto(url)
        say(page, SEARCH)
        say(page, PHONE).get_by_role("button", name=renamed[phone.tail]).click()
        for place in (".source", "#constraints", "#subgraph"):
            expect(page.locator(place)).to_contain_text(renamed[phone.head])
        expect(page.locator("main img, main b:text('bold')")).to_have_count(0)
        page.get_by_label("Message", exact=True).focus()
        say(page, MARKUP)
        expect(page.locator(".user").last).to_have_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)


def test_the_page_asks_for_the_key_and_keeps_the_message(page, bot):
    with served(bot, "right") as url:
        page.goto(url)
        page.get_by_label("Message", exact=True).fill(SEARCH)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("API key")
        page.keyboard.insert_text("right")
        page.keyboard.press("Enter")
        expect(page.locator(".bot")).to_contain_text(offer_of(bot).head)
        expect(page.locator(".user")).to_have_text([SEARCH])
