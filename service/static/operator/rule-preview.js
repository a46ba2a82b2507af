// A list as shoppers get it now, beside the same list under a rule that is not saved yet.

import { ApiError, call, newestOnly } from "../api.js";
import { fill, h, note } from "../dom.js";
import { nameOf } from "../format.js";
import { itemsField } from "./selector.js";

const [USUAL_LENGTH, MAX_LENGTH] = [10, 500];
const WIDGETS = { pasbr: "Recommended", bought_together: "Bought together", trending: "Trending", popular: "Popular" };

const placeIn = (items, item) => items.findIndex((each) => each.item_id === item.item_id);

function movement(from, to) {
  if (from < 0) return h("span", { class: "badge good" }, "new");
  return from !== to && h("span", { class: "badge" }, `${from > to ? "up" : "down"} ${Math.abs(from - to)}`);
}

function list(title, items, badgeOf) {
  const row = (item, place) =>
    h("li", {}, h("bdi", {}, nameOf(item)), " ", badgeOf(item, place), note([item.brand, item.category].filter(Boolean).join(" · ")));
  const body = items.length ? h("ol", { "aria-label": title }, items.map(row)) : note("No item is left.");
  return h("div", {}, h("h3", {}, title), body);
}

function comparison({ before, after }, rule) {
  const isSame = before.length === after.length && after.every((item, place) => placeIn(before, item) === place);
  const hint = rule.when ? "It needs a last click that meets its condition." : "Try another click or widget.";
  return [
    isSame && h("p", { class: "notice" }, `Saving would not change this list. ${hint}`),
    note(
      rule.placements && `In the placement ${rule.placements[0]}. `,
      (rule.from || rule.until) && "As it will be between the rule's dates.",
    ),
    h(
      "div",
      { class: "compared" },
      list("Before", before, (item) => placeIn(after, item) < 0 && h("span", { class: "badge bad" }, "leaves")),
      list("After", after, (item, place) => movement(placeIn(before, item), place)),
    ),
  ];
}

/** `show` takes the rule's path and the rule, or null while the form names no items. */
export function rulePreview(clicks) {
  const clicked = itemsField("For a shopper who clicked", clicks);
  const widget = h("select", {}, Object.entries(WIDGETS).map(([value, text]) => h("option", { value }, text)));
  const lists = h("div", { class: "lists" });

  async function load(path, rule) {
    if (!rule) return note("Choose some items to see what the rule does.");
    const k = Math.min(Math.max(USUAL_LENGTH, Math.ceil(rule.position ?? 0)), MAX_LENGTH);
    const body = { rule, k, items: clicked.read(), strategy: widget.value, placement: rule.placements?.[0] };
    try {
      return comparison(await call(`${path}/preview`, { body }), rule);
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 401) throw error;
      return h("p", { class: "bad" }, error.message.replace(/^rule[.:] ?/, ""));
    }
  }

  const controls = h("div", { class: "fields" }, clicked.element, h("label", {}, "Widget", widget));
  const element = h("section", { class: "preview", "aria-label": "Preview" }, h("h3", {}, "Preview"), controls, lists);
  return { element, show: newestOnly(load, (content) => fill(lists, content)) };
}
