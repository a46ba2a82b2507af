// The options that a shop can send with a request for recommendations.

import { h } from "../dom.js";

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
const anyOf = (label, name, values, none) =>
  values.length > 0 && choice(label, name, [["", none], ...values.toSorted().map((value) => [value, value])]);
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

export function controls(shop, onChange) {
  const active = h("span", { class: "badge" });
  const problem = h("p", { class: "bad", role: "alert" });
  const fields = h(
    "div",
    { class: "fields" },
    anyOf("Category", "category", shop.categories, "Any"),
    shop.categories.length > 0 &&
      choice("In one category", "max_per_category", [
        ["", "No limit"],
        ...[1, 2, 3].map((most) => [most, `At most ${most}`]),
      ]),
    shop.has_prices && [price("Lowest price", "min_price"), price("Highest price", "max_price")],
    anyOf("With the tag", "tag", shop.tags, "Any"),
    anyOf("Without the tag", "exclude_tag", shop.tags, "None"),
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
    { class: "controls", onchange, onsubmit: (event) => event.preventDefault() },
    shop.has_prices && priceWeight(),
    h("details", {}, h("summary", {}, "Filters ", active), fields, problem),
  );
  // The last that were valid, so that a half-typed range never makes the service refuse a click.
  let options = { k: COUNT };

  function onchange() {
    const chosen = Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));
    const isReversed = Number(chosen.min_price) > Number(chosen.max_price);
    problem.textContent = isReversed ? "The lowest price is above the highest." : "";
    if (isReversed || !form.reportValidity()) return;
    options = { ...chosen, k: COUNT };
    active.textContent = Object.keys(chosen).filter((name) => name !== "price_weight").length || "";
    onChange();
  }

  return { element: form, options: () => options };
}
