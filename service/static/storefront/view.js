// The storefront: the catalogue, the recommendations, and what the model makes of the session.

import { ApiError } from "../api.js";
import { button, h } from "../dom.js";
import { catalogue } from "./catalogue.js";
import { controls } from "./controls.js";
import { insights } from "./insights.js";
import { recommendations } from "./recommendations.js";
import { playShoppers } from "./shoppers.js";
import { staleNotice } from "./stale.js";
import { Visit } from "./visit.js";

const CHECK_EVERY_MS = 10_000;

export function storefrontView(shop) {
  const visit = new Visit();
  const update = (request) => stale.watch(request).then((state) => parts.forEach((part) => part.show(state)));
  const click = (item, recommendationId) => update(visit.click(item, settings.options(), recommendationId));
  const refresh = () => update(visit.refresh(settings.options()));
  const restart = () => update(visit.restart(settings.options()));

  const settings = controls(shop, refresh);
  const browser = catalogue(shop, click);
  const suggested = recommendations(shop, settings.element, click);
  const drawings = insights(shop);
  const parts = [browser, suggested, drawings, settings];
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
    h("div", {}, h("h1", {}, "Click a product, and see what comes next"), h("p", {}, promise(shop))),
    shop.has_prices &&
      button("Play a thrifty and a lavish shopper", () => playShoppers(shop, browser.category()), { class: "primary" }),
    button("New session", restart),
    button("Skip to the recommendations", suggested.focus, { class: "skip" }),
  );
  return h("div", { class: "storefront" }, heading, browser.element, suggested.element, drawings.element);
}

const promise = (shop) =>
  `No account and no history: the model reads only this session's clicks${shop.has_prices ? " and their prices" : ""}.`;
