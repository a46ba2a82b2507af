// The options that a shop can send with a request for recommendations.

import { h } from "../dom.js";
import { categoryLabels } from "../format.js";

const COUNT = 8;

const choice = (label, name, entries) =>
  h(
    "label",
    {},
    label,
    h(
      "select",
      { name },
      entries.map(([value, text]) => h("option", { value }, text)),
    ),
  );
const anyOf = (label, name, entries, none) => entries.length > 0 && choice(label, name, [["", none], ...entries]);
const price = (label, name) =>
  h("label", {}, label, h("input", { name, type: "number", min: 0, max: 1e12, step: "any", placeholder: "Any" }));

function priceWeight() {
  const shown = h("output", {}, "1×");
  const oninput = ({ target }) => (shown.value = Number(target.value) ? `${target.value}×` : "off");
  const attributes = { name: "price_weight", type: "range", min: 0, max: 4, step: 0.25, value: 1, oninput };
  return h(
    "div",
    { class: "weight" },
    "Price weight",
    h("input", { ...attributes, "aria-label": "Price weight" }),
    shown,
  );
}

/** What is wrong with the two ends of a price range, if anything. */
function rangeProblem(lowest, highest) {
  if (!lowest.validity.valid || !highest.validity.valid) return "A price is a number from 0 to a trillion.";
  return lowest.valueAsNumber > highest.valueAsNumber ? "The lowest price is above the highest." : "";
}

/** Why the price weight does nothing to this list, if so. */
function whyIdle(strategy, { recommendations: reply, clicks, isCustomer }) {
  if (strategy || reply.strategy === "context") return "The price weight acts only when the model ranks.";
  const hasBudget = isCustomer || clicks.some((item) => item.price != null);
  return hasBudget ? "" : "The price weight acts after a click on a priced product.";
}

export function controls(shop, onChange) {
  const active = h("span", { class: "badge" });
  const problem = h("p", { class: "bad", role: "alert" });
  const idle = h("p", { class: "note weight-note", role: "status" });
  const tags = shop.tags.toSorted().map((tag) => [tag, tag]);
  const fields = h(
    "div",
    { class: "fields" },
    anyOf("Category", "category", categoryLabels(shop.categories), "Any"),
    shop.categories.length > 0 &&
      choice("In one category", "max_per_category", [
        ["", "No limit"],
        ...[1, 2, 3].map((most) => [most, `At most ${most}`]),
      ]),
    shop.has_prices && [price("Lowest price", "min_price"), price("Highest price", "max_price")],
    anyOf("With the tag", "tag", tags, "Any"),
    anyOf("Without the tag", "exclude_tag", tags, "None"),
    choice("Leave out", "exclude_seen", [
      ["", "The last click"],
      ["all", "Every click"],
      ["none", "Nothing"],
    ]),
    choice("Ranked by", "strategy", [
      ["", "The model"],
      ["context", "Mined contexts"],
      ["popular", "Popularity"],
    ]),
  );
  const form = h(
    "form",
    { class: "controls", novalidate: true, onchange, onsubmit: (event) => event.preventDefault() },
    shop.has_prices && priceWeight(),
    h("details", {}, h("summary", {}, "Filters ", active), fields),
    shop.has_prices && [idle, problem],
  );
  const { price_weight: weight, min_price: lowest, max_price: highest, strategy } = form.elements;
  let options = { k: COUNT };

  /** A bad range is left out, so that it neither stops the other controls nor has a click refused. */
  function checkRange() {
    const wrong = rangeProblem(lowest, highest);
    problem.textContent = wrong && `${wrong} The price range is not applied.`;
    for (const end of [lowest, highest]) end.setAttribute("aria-invalid", Boolean(wrong));
    return wrong ? [lowest.name, highest.name] : [];
  }

  function onchange() {
    if (weight) weight.disabled = strategy.value !== "";
    const leftOut = shop.has_prices ? checkRange() : [];
    const chosen = [...new FormData(form)].filter(([name, value]) => value !== "" && !leftOut.includes(name));
    options = { ...Object.fromEntries(chosen), k: COUNT };
    active.textContent = chosen.filter(([name]) => name !== "price_weight").length || "";
    onChange();
  }

  return {
    element: form,
    options: () => options,
    show: (state) => (idle.textContent = whyIdle(strategy.value, state)),
  };
}
