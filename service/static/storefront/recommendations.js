// The recommendations, each with its reasons.

import { fill, h, panel } from "../dom.js";
import { nameOf, percent } from "../format.js";
import { product } from "./product.js";

function source({ recommendations: reply, clicks, hasEnded, isCustomer }) {
  if (!reply.items.length) return "No product passes these filters.";
  if (reply.degraded) return "Popular products, since the session store is down.";
  if (isCustomer && !clicks.length && reply.strategy === "pasbr") return "This customer's first page, from their history.";
  if (hasEnded) return "The session was idle and has ended. Popular products, until the next click.";
  if (!clicks.length) return "Popular products, until the first click.";
  const ranker = { pasbr: "the model", context: "mined contexts", popular: "popularity" }[reply.strategy];
  return ["Ranked by ", ranker ?? reply.strategy, " after ", h("bdi", {}, nameOf(clicks.at(-1))), "."];
}

/** The click that counts most, which opens to the others and to the part that price played. */
function reasons(item, named) {
  const [first, ...others] = (item.because ?? []).map((reason, place) => {
    const name = nameOf(named.find((each) => each.item_id === reason.item_id) ?? reason);
    const words = h("span", {}, place ? "and of " : "Because of ", h("bdi", {}, name));
    return h("span", { class: "because" }, words, " ", h("b", {}, percent(reason.weight)));
  });
  const fit = item.price_fit
    ? `Its price takes ${(-item.price_fit).toFixed(2)} off its score, which is ${item.score.toFixed(2)}.`
    : `Its score is ${item.score.toFixed(2)}.`;
  return first ? h("details", { class: "reasons" }, h("summary", {}, first), others, h("span", {}, fit)) : "";
}

function priceFit(item, { price_tolerance: tolerances }) {
  const tolerance = tolerances.find((each) => each.category === item.category);
  if (!tolerance || item.price == null) return null;
  const isClose = item.price >= tolerance.min_price && item.price <= tolerance.max_price;
  const label = isClose ? "in budget" : item.price > tolerance.price ? "above budget" : "below budget";
  return h("span", { class: `badge ${isClose ? "good" : ""}` }, label);
}

export function recommendations(shop, controls, onClick) {
  const status = h("p", { class: "note", role: "status" });
  const list = h("ol", { class: "rows" });
  const focus = () => list.querySelector("button")?.focus({ preventScroll: true });

  function show(state) {
    const { recommendations: reply, named, insights } = state;
    const hadFocus = list.contains(document.activeElement);
    const rows = reply.items.map((item) => {
      const row = product(item, shop, () => onClick(item, reply.recommendation_id), priceFit(item, insights));
      row.append(reasons(item, named));
      return row;
    });
    fill(status, source(state));
    fill(list, rows).scrollTo(0, 0);
    // The row that had the keyboard is gone, so the best of the new ones takes it.
    if (hadFocus) focus();
  }

  return { element: panel("recommendations", "Recommended next", status, controls, list), show, focus };
}
