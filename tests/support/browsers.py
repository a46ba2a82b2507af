"""One small interface to a tab of Chromium or of Firefox, and a network between it and the service."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

from support.processes import eventually

WIDTHS = {"phone": 360, "tablet": 820, "desktop": 1400}
HEIGHT = 800


class Tab:
    """A subclass has `open`, `js`, `resize`, `press`, `screenshot` and `_click_at`."""

    def each(self, selector, expression="each.innerText"):
        return self.js(f"[...document.querySelectorAll({json.dumps(selector)})].map(each => {expression})")

    def text(self, selector):
        return "".join(self.each(selector))

    def wait_for(self, selector):
        return eventually(lambda: self.each(selector, "true"))

    def click(self, selector, button="left"):
        """With the mouse, so it fails on an element that another covers."""
        self.wait_for(selector)
        place = """(each.scrollIntoView({block: "center", inline: "center"}), (({x, y, width, height}) =>
            [Math.round(x + width / 2), Math.round(y + height / 2)])(each.getClientRects()[0]))"""
        self._click_at(*self.js(f"(each => {place})(document.querySelector({json.dumps(selector)}))"), button)

    def choose(self, name, value):
        """Set a form's field, as leaving it after typing would."""
        change = "each.dispatchEvent(new Event('change', {bubbles: true}))"
        assert self.each(f"[name={name}]", f"(each.value = {json.dumps(value)}, {change})")

    def go(self, action):
        """`history.back()` and the like. Drivers' own commands wait for a load, which a cached page lacks."""
        self.js(f"void setTimeout(() => {action})")


class ChromiumTab(Tab):
    """Playwright loses track of a page from the back/forward cache, so scripts run over the DevTools protocol."""

    def __init__(self, page):
        self._page, self._devtools = page, page.context.new_cdp_session(page)

    def open(self, url):
        self._page.goto(url)

    def js(self, expression):
        options = {"awaitPromise": True, "returnByValue": True, "userGesture": True}
        reply = self._devtools.send("Runtime.evaluate", {"expression": expression, **options})
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def resize(self, width):
        self._page.set_viewport_size({"width": width, "height": HEIGHT})

    def press(self, key):
        self._page.keyboard.press(key)

    def screenshot(self, path):
        self._page.screenshot(path=path)

    def _click_at(self, x, y, button):
        self._page.mouse.click(x, y, button=button)


class FirefoxTab(Tab):
    """Through Selenium, since Playwright drives only its own build of Firefox."""

    def __init__(self, driver):
        self._driver = driver
        self.resize(WIDTHS["desktop"])

    def open(self, url):
        self._driver.get(url)

    def js(self, expression):
        return self._driver.execute_script(f"return ({expression})")

    def resize(self, width):
        # A window cannot be as narrow as a phone.
        context = self._driver.current_window_handle
        self._driver.browsing_context.set_viewport(
            context=context, viewport={"width": width, "height": HEIGHT}
        )

    def press(self, key):
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self._driver).send_keys(getattr(Keys, key.upper())).perform()

    def screenshot(self, path):
        self._driver.save_screenshot(str(path))

    def _click_at(self, x, y, button):
        from selenium.webdriver.common.actions.action_builder import ActionBuilder

        actions = ActionBuilder(self._driver, duration=0)
        actions.pointer_action.move_to_location(x, y).click(button=("left", "middle", "right").index(button))
        actions.perform()


class Network:
    """A proxy for the service, which notes what browsers ask of it, and can be cut or made to hang."""

    def __init__(self, service):
        self._client, self._flowing = service.client(), threading.Event()
        self.requests = []
        self.mend()
        network = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(ConnectionError):  # the browser has moved on
                    network._forward(self)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        self._server.shutdown()
        self._server.server_close()

    def cut(self):
        self._is_cut = True
        self._flowing.set()

    def hang(self):
        self._flowing.clear()

    def mend(self):
        self._is_cut = False
        self._flowing.set()

    def asked(self, ending):
        """The answered requests whose path has this ending."""
        return [request for request in self.requests if request.path.endswith(ending)]

    def _forward(self, asked):
        body = asked.rfile.read(int(asked.headers.get("content-length", 0)))
        self._flowing.wait()
        if self._is_cut:
            return
        reply = self._client.request(asked.command, asked.path, content=body, headers=asked.headers.items())
        address = urlsplit(asked.path)
        self.requests.append(
            SimpleNamespace(
                path=address.path, query=parse_qs(address.query), body=body and json.loads(body), reply=reply
            )
        )
        asked.send_response_only(reply.status_code)
        for name, value in reply.headers.multi_items():
            asked.send_header(name, value)
        asked.end_headers()
        asked.wfile.write(reply.content)
