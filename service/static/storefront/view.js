// The storefront: the catalogue, the recommendations, and what the model makes of the session.

import { button, h } from "../dom.js";
import { catalogue } from "./catalogue.js";
import { controls } from "./controls.js";
import { insights } from "./insights.js";
import { recommendations } from "./recommendations.js";
import { playShoppers } from "./shoppers.js";
import { Visit } from "./visit.js";

export function storefrontView(shop) {
  const visit = new Visit();
  const click = (item, recommendationId) => visit.click(item, settings.options(), recommendationId).then(show);
  const refresh = () => visit.refresh(settings.options()).then(show);
  const restart = () => visit.restart(settings.options()).then(show);

  const settings = controls(shop, refresh);
  const browser = catalogue(shop, click);
  const suggested = recommendations(shop, settings.element, click);
  const parts = [browser, suggested, insights(shop)];
  const show = (state) => parts.forEach((part) => part.show(state));
  refresh();

  const heading = h(
    "header",
    {},
    h("div", {}, h("h1", {}, "Click a product, and see what comes next"), h("p", {}, promise(shop))),
    shop.has_prices &&
      button("Play a thrifty and a lavish shopper", () => playShoppers(shop, browser.category()), { class: "primary" }),
    button("New session", restart),
    button("Skip to the recommendations", suggested.focus, { class: "skip" }),
  );
  return h(
    "div",
    { class: "storefront" },
    heading,
    parts.map((part) => part.element),
  );
}

const promise = (shop) =>
  `No account and no history: the model reads only this session's clicks${shop.has_prices ? " and their prices" : ""}.`;
