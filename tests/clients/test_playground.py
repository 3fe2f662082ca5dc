import re
import shutil

import numpy as np
import pytest
from playwright.async_api import async_playwright, expect

from tests.clients.clips import KEY, TERM, jargon, plain, wav
from tests.support.speech import encode, silence

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
expect.set_options(timeout=60_000)


@pytest.fixture
async def page(keyed, tmp_path):
    """A page whose microphone says one sentence again and again. It must keep to its server."""
    clip = tmp_path / "microphone.wav"
    clip.write_bytes(encode(np.concatenate([silence(0.7), jargon(), silence(0.8)]), to_rate=48_000))
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=CHROMIUM, args=[*flags, f"--use-file-for-fake-audio-capture={clip}"]
        )
        page = await browser.new_page(base_url=keyed.url)
        urls, faults = [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("websocket", lambda socket: urls.append(socket.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security" in line.text and faults.append(line.text))
        yield page
        await browser.close()
    assert not faults
    assert all(f"//127.0.0.1:{keyed.port}/" in url for url in urls)
    assert not any(KEY in url or TERM in url for url in urls)


async def sign_in(page):
    await page.goto("/")
    await expect(page.get_by_label("API key")).to_be_focused()
    await page.keyboard.type(KEY)
    await expect(page.locator("#model option")).to_have_count(1)


async def test_a_term_typed_while_speaking_becomes_a_hit(page):
    await sign_in(page)
    await page.get_by_role("button", name="Speak").press("Enter")
    finals = page.locator(".row:not(.partial)")
    await expect(finals.first).to_contain_text("dashboards")
    await expect(finals.locator("mark")).to_have_count(0)

    terms = page.get_by_label("Terms", exact=True)
    await terms.fill(f"{TERM}:99")
    await expect(page.locator("#terms-problem")).to_contain_text("weight")
    await terms.fill(f"Ceph:2.5, {TERM}")
    await expect(finals.locator("mark").first).to_have_text(TERM)
    await expect(finals.locator(".hit").first).to_contain_text(f"{TERM} heard")

    await page.get_by_role("button", name="Stop").press("Enter")
    await expect(page.get_by_role("button", name="Speak")).to_be_visible()
    await expect(page.locator(".partial, .problem:not(:empty)")).to_have_count(0)


async def test_a_file_is_shown_with_and_without_terms_which_stay_text(page):
    await page.set_viewport_size({"width": 360, "height": 740})
    await sign_in(page)
    await page.get_by_label("Passage", exact=True).fill("Next, Grafana.")
    file = {"name": "<i>.wav", "mimeType": "audio/wav", "buffer": wav(plain(), jargon())}
    await page.locator("#file").set_input_files(file)
    without, biased = (page.locator(".row").nth(1).locator(".text").nth(side) for side in (0, 1))
    await expect(biased.locator("mark")).to_have_text(TERM)
    await expect(without).not_to_contain_text(TERM)
    await expect(page.locator("#total-reward")).to_have_text(re.compile(r"\+\d"))

    markup = "<img src=x alt=y>"
    await page.get_by_label("Passage", exact=True).fill("")
    terms = f'[{{"text": "{markup}", "sounds_like": ["dashboards"]}}]'
    await page.get_by_label("Terms", exact=True).fill(terms)
    await expect(biased.locator("mark")).to_have_text(markup)
    await expect(page.locator("#status")).to_contain_text("<i>.wav")
    await expect(page.locator("main img, #status i")).to_have_count(0)
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360

    dragged = await page.evaluate_handle(
        "const data = new DataTransfer(); data.items.add(new File(['not audio'], 'a.wav')); data"
    )
    await page.dispatch_event("main", "drop", {"dataTransfer": dragged})
    await expect(page.locator("#problem")).to_contain_text("audio format")


async def test_the_reference_shows_every_route_and_needs_no_key(page):
    await page.goto("/docs")
    await expect(page.get_by_role("heading", name="Types")).to_be_visible()
    for route in ("/v1/transcribe", "/v1/stream", "/v1/audio/transcriptions", "/v1/listen"):
        await expect(page.locator("#contents")).to_contain_text(route)
    await expect(page.get_by_role("heading", name="set_keyterms")).to_be_visible()
    assert not re.search(r"undefined|\[object", await page.inner_text("main"))
