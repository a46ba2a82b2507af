// The storefront: the shop's pages, the recommendations, and what the model makes of the session.

import { ApiError } from "../api.js";
import { button, h } from "../dom.js";
import { Cart } from "./cart.js";
import { catalogue } from "./catalogue.js";
import { controls } from "./controls.js";
import { insights } from "./insights.js";
import { pages } from "./pages.js";
import { recommendations } from "./recommendations.js";
import { playShoppers } from "./shoppers.js";
import { staleNotice } from "./stale.js";
import { Visit } from "./visit.js";

const CHECK_EVERY_MS = 10_000;

export function storefrontView(shop) {
  const visit = new Visit();
  const update = (request) => stale.watch(request).then((state) => parts.forEach((part) => part.show(state)));
  const refresh = () => update(visit.refresh(settings.options()));
  const cart = new Cart((type, items) => {
    shown.countCart();
    update(visit.send(type, items, settings.options()));
  });

  function click(item, recommendationId) {
    shown.openProduct(item);
    update(visit.send("view", [item], settings.options(), recommendationId));
  }

  function restart() {
    const customer = shop.customers[visitor.selectedIndex - 1] ?? null;
    update(visit.restart(settings.options(), customer));
    cart.clear();
    shown.reset();
    subtitle.textContent = promise(shop, customer);
  }

  const subtitle = h("p", {}, promise(shop, null));
  const visitor = h(
    "select",
    { name: "visitor", "aria-label": "Visit as", onchange: restart },
    h("option", { value: 0 }, "Visit as a guest"),
    shop.customers.map((_, place) => h("option", { value: place + 1 }, `Visit as customer ${place + 1}`)),
  );
  const settings = controls(shop, refresh);
  const browser = catalogue(shop, click);
  const shown = pages(shop, visit, cart, browser.element, click);
  const suggested = recommendations(shop, settings.element, click);
  const drawings = insights(shop);
  const parts = [browser, shown, suggested, drawings, settings];
  const stale = staleNotice(
    "The list and the drawings wait for a reply from the service.",
    [suggested.element, drawings.element],
    refresh,
  );
  suggested.element.querySelector("h2").after(stale.element);
  refresh();

  let isChecking = false;

  /** Notices an ended session, a lost connection and its return, without waiting for a click. */
  async function check() {
    if (isChecking || document.hidden || !browser.element.isConnected) return;
    isChecking = true;
    try {
      if (stale.isStale() || (await visit.isForgotten().catch(() => true))) await refresh();
      shown.catchUp();
      await browser.catchUp();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error; // the notice says so, and nobody asked for more
    } finally {
      isChecking = false;
    }
  }
  setInterval(check, CHECK_EVERY_MS);
  for (const type of ["online", "offline", "focus", "visibilitychange"]) addEventListener(type, check);

  const heading = h(
    "header",
    {},
    h("div", {}, h("h1", {}, "Click a product, and see what comes next"), subtitle),
    shop.has_prices &&
      button("Play a thrifty and a lavish shopper", () => playShoppers(shop, browser.category()), { class: "primary" }),
    shop.customers.length > 0 && visitor,
    button("New session", restart),
    button("Skip to the recommendations", suggested.focus, { class: "skip" }),
  );
  return h("div", { class: "storefront" }, heading, shown.element, suggested.element, drawings.element);
}

function promise(shop, customer) {
  if (customer) return "A made-up customer: their earlier visits and orders shape the lists, before any click.";
  return `No account and no history: the model reads only this session's clicks${shop.has_prices ? " and their prices" : ""}.`;
}
