// The merchandising rules, each as a sentence, with the buttons that add, edit and delete them.

import { call, newestOnly } from "../api.js";
import { button, fill, h, note, panel } from "../dom.js";
import { count, moment } from "../format.js";
import { confirmed } from "./confirm.js";
import { actionOf, factorOf, openRuleForm, pathOf } from "./rule-form.js";
import { table } from "./table.js";

const HEADINGS = ["Rule", "What it does", "Where and when", "Change"];
const KEYS = { item_id: "item", category: "category", brand: "brand", tag: "tag" };
const SHOWN_VALUES = 4;

function anyOf(values) {
  const more = values.length - SHOWN_VALUES;
  const shown = values.slice(0, SHOWN_VALUES).map((value, place) => [place > 0 && " or ", h("bdi", {}, value)]);
  return [shown, more > 0 && ` or ${count(more)} more`];
}

const matching = (selector) =>
  Object.entries(selector).map(([key, values], place) => [place > 0 && ", with ", `${KEYS[key]} `, anyOf(values)]);

function effect(rule) {
  const [verb, degree] = {
    boost: ["Boost", `: ${count(factorOf(rule))} times as likely`],
    bury: ["Bury", `: ${count(factorOf(rule))} times less likely`],
    pin: ["Pin", ` at position ${rule.position}`],
    exclude: ["Exclude"],
  }[actionOf(rule)];
  return [h("b", {}, verb), " ", matching(rule.items), degree];
}

const limits = (rule) => [
  rule.placements ? ["In ", anyOf(rule.placements)] : "Everywhere",
  rule.when && ["; after ", matching(rule.when)],
  rule.from && `; from ${moment(rule.from)}`,
  rule.until && `; until ${moment(rule.until)}`,
];

function stateOf({ from, until }) {
  const state = Date.parse(until) <= Date.now() ? "ended" : Date.parse(from) > Date.now() ? "scheduled" : "active";
  return h("span", { class: state === "active" ? "badge good" : "badge" }, state);
}

export function rules() {
  const [body, status] = [h("div", {}, note("Loading…")), h("p", { role: "status", tabindex: -1 })];

  async function report(name, what) {
    await load();
    return fill(status, "The rule ", h("bdi", {}, name), ` is ${what}.`);
  }

  const onSaved = async (name) => (await report(name, "saved")).focus();

  // Read anew, since a colleague may have changed it.
  const edit = async (rule) => openRuleForm(await call(pathOf(rule.name)), onSaved);

  const remove = (rule) =>
    confirmed("Delete", h("p", {}, "Lists will go without ", h("bdi", {}, rule.name), ": ", effect(rule), "."), async () => {
      await call(pathOf(rule.name), { method: "DELETE" });
      return report(rule.name, "deleted");
    });

  const row = (rule) => [
    [h("bdi", {}, rule.name), " ", stateOf(rule)],
    effect(rule),
    limits(rule),
    [
      button("Edit", () => edit(rule), { "aria-label": `Edit ${rule.name}` }),
      button("Delete", () => remove(rule), { "aria-label": `Delete ${rule.name}` }),
    ],
  ];

  const load = newestOnly(
    () => call("rules"),
    (all) => fill(body, all.length ? table("All rules", HEADINGS, all.map(row)) : note("There is no rule yet.")),
  );

  const about = note("Boost, bury, pin or exclude items. Availability, filters and exclusions beat pins and boosts.");
  const add = button("Add a rule", () => openRuleForm(null, onSaved));
  const tools = h("div", { class: "tools" }, add, button("Refresh", load));
  return { element: panel("rules", "Rules", about, tools, status, body), load };
}
