import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browsers import ChromiumTab, FirefoxTab, Network
from support.processes import Service

PATIENCE_MS = 60_000  # a busy machine is not a failure
BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome")


# Not for the session: Playwright keeps an event loop running, beside which other tests could start none.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSER_NAMES)), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu"], ignore_default_args=["--disable-back-forward-cache"]
        )


@pytest.fixture(scope="module")
def firefox():
    program, driver = map(shutil.which, ("firefox", "geckodriver"))
    if not (program and driver):
        pytest.skip("firefox or geckodriver is not on PATH.")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.enable_bidi = True
    options.timeouts = {"pageLoad": PATIENCE_MS}
    options.add_argument("--headless")
    options.set_preference("intl.accept_languages", "en-GB")
    options.set_preference(
        "network.dns.disabled", True
    )  # the tests use addresses, so it reaches nothing else
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as running:
        yield running


@pytest.fixture(params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def tab(request):
    """A tab of each browser, with nothing stored."""
    if request.param == "chromium":
        yield ChromiumTab(request.getfixturevalue("page"))
        return
    driver = request.getfixturevalue("firefox")
    first, profile = driver.current_window_handle, driver.browser.create_user_context()
    driver.switch_to.window(driver.browsing_context.create(type="window", user_context=profile))
    yield FirefoxTab(driver)
    driver.switch_to.window(first)
    driver.browser.remove_user_context(profile)


@pytest.fixture
def network(service):
    with Network(service) as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of the Content-Security-Policy, or a request elsewhere."""
    context = browser.new_context(viewport={"width": 1400, "height": 900}, locale="en-GB")
    context.set_default_timeout(PATIENCE_MS)
    page, faults = context.new_page(), []
    page.sent = []
    page.on("request", lambda request: page.sent.append(request))
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
    )
    yield page
    addresses = [request.url for request in page.sent]
    context.close()
    assert not faults
    assert all(address.startswith(("http://127.0.0.1:", "data:")) for address in addresses)


@pytest.fixture(scope="module")
def website(tmp_path_factory):
    """A shop's own web server, on another origin than the service."""
    folder = tmp_path_factory.mktemp("website")
    (folder / "photo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"/>')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield SimpleNamespace(folder=folder, url=f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


@pytest.fixture(scope="module")
def service_settings():
    return {}


@pytest.fixture(scope="module")
def service(demo_home, service_settings, tmp_path_factory):
    """The demo shop. The tests of a file share it."""
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("page") / "home")
    with Service(home, **service_settings) as running:
        yield running
