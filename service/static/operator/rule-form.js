// The dialog in which a merchandiser writes a rule. The service validates it, and its message shows in the form.

import { ApiError, call } from "../api.js";
import { fill, h, note, openDialog } from "../dom.js";
import { rulePreview } from "./rule-preview.js";
import { selector } from "./selector.js";
import { valuesField } from "./values.js";

const TYPING_PAUSE_MS = 250;
const ACTIONS = {
  boost: "Boost: show more often",
  bury: "Bury: show less often",
  pin: "Pin: put at a position",
  exclude: "Exclude: never show",
};

export const pathOf = (name) => `rules/${encodeURIComponent(name)}`;
/** To the service, burying is a boost with a weight below 1. */
export const actionOf = (rule) => (rule.weight < 1 ? "bury" : rule.action);
export const factorOf = (rule) => Number(Math.max(rule.weight, 1 / rule.weight).toPrecision(6));

/** An input for a time in the browser's zone. One that is left alone keeps its seconds. */
function timeField(iso) {
  const time = new Date(iso);
  const value = iso ? new Date(time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : "";
  const input = h("input", { type: "datetime-local", value, max: "9999-12-31T23:59" });
  return { input, read: () => (input.value === value ? iso : input.value ? new Date(input.value).toISOString() : undefined) };
}

const group = (title, ...children) => h("fieldset", {}, h("legend", {}, title), children);
const optional = (title, open, ...children) => h("details", { open }, h("summary", {}, title), children);
const unlessEmpty = (values) => (Object.keys(values).length ? values : undefined);

/** Edits `stored`, or without it adds a rule. `onSaved` gets the rule's name. */
export function openRuleForm(stored, onSaved) {
  const start = stored ?? { action: "boost" };
  // An address cannot hold a name of one or two dots.
  const name = h("input", { value: start.name, readonly: !!stored, required: true, pattern: ".*[^.\\s].*" });
  const action = h(
    "select",
    {},
    Object.entries(ACTIONS).map(([value, text]) => h("option", { value, selected: value === actionOf(start) }, text)),
  );
  const factor = h("input", { type: "number", min: 1, step: "any", required: true, value: start.weight ? factorOf(start) : 3 });
  const position = h("input", { type: "number", min: 1, required: true, value: start.position ?? 1 });
  const [factorName, problem] = [h("span"), h("p", { class: "bad", role: "alert" })];
  const [items, when] = [selector(start.items), selector(start.when)];
  const placements = valuesField("Placements", start.placements, { placeholder: "All" });
  const [from, until] = [timeField(start.from), timeField(start.until)];
  const preview = rulePreview(start.when?.item_id?.slice(0, 1));
  let typing;

  function weight() {
    // The factor is shown rounded, so one that is left alone keeps its weight.
    if (action.value === actionOf(start) && factor.valueAsNumber === factorOf(start)) return start.weight;
    return action.value === "bury" ? 1 / factor.valueAsNumber : factor.valueAsNumber;
  }

  function read() {
    const isWeighted = ["boost", "bury"].includes(action.value);
    return {
      action: isWeighted ? "boost" : action.value,
      weight: isWeighted ? weight() : undefined,
      position: action.value === "pin" ? position.valueAsNumber : undefined,
      items: items.read(),
      when: unlessEmpty(when.read()),
      placements: unlessEmpty(placements.read()),
      from: from.read(),
      until: until.read(),
    };
  }

  const givenName = () => stored?.name ?? name.value.trim();

  function showPreview() {
    const rule = read();
    preview.show(pathOf(name.validity.valid ? givenName() : "new rule"), unlessEmpty(rule.items) ? rule : null);
  }

  function update() {
    const rule = read();
    for (const [input, value] of [[factor, rule.weight], [position, rule.position]]) {
      input.disabled = input.parentElement.hidden = value === undefined;
    }
    fill(factorName, action.value === "bury" ? "Times less likely" : "Times as likely");
    fill(problem);
    form.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
    clearTimeout(typing);
    typing = setTimeout(showPreview, TYPING_PAUSE_MS);
  }

  /** The service's message starts with the field that it is about. */
  function refuse(message) {
    const [field, key] = message.replace(/^body: /, "").split(/\W/);
    const inputs = { name, position, weight: factor, items: items.inputOf(key), when: when.inputOf(key) };
    const input = inputs[field] ?? { placements, from, until }[field]?.input;
    fill(problem, message.replace(/^body: /, ""));
    input?.closest("details")?.setAttribute("open", "");
    input?.setAttribute("aria-invalid", "true");
    input?.focus();
  }

  async function onsubmit(event) {
    event.preventDefault();
    save.disabled = true;
    try {
      if (!stored && (await call("rules")).some((each) => each.name === givenName())) {
        return refuse("name: another rule has it. Edit that one, or choose another name.");
      }
      await call(pathOf(givenName()), { method: "PUT", body: read() });
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 401) throw error;
      return refuse(error.message); // an outage too, so that what was typed is not lost
    } finally {
      save.disabled = false;
    }
    dialog.close();
    onSaved(givenName());
  }

  const save = h("button", { class: "primary" }, "Save the rule");
  const definition = h(
    "div",
    {},
    h("label", {}, "Name", name),
    h("div", { class: "fields" }, h("label", {}, "Action", action), h("label", {}, factorName, factor), h("label", {}, "Position", position)),
    group("Which items", note("An item must match one value of each field that you fill. Enter adds a value."), items.element),
    optional("Only for some shoppers", !!start.when, group("Their last click or a cart item is among", when.element)),
    optional(
      "Only in some placements, or on some dates",
      !!(start.placements || start.from || start.until),
      placements.element,
      h("div", { class: "fields" }, h("label", {}, "From", from.input), h("label", {}, "Until", until.input)),
      note(`Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`),
    ),
  );
  const form = h("form", { onsubmit, oninput: update }, definition, preview.element, h("footer", {}, problem, save));
  const dialog = openDialog("rule-form", stored ? "Edit a rule" : "Add a rule", form);
  update();
  if (!stored) name.focus();
}
