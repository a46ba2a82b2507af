// A field for a list of values, each shown as a chip. Nothing separates them, so a value may hold a comma.

import { ApiError, newestOnly } from "../api.js";
import { button, fill, h } from "../dom.js";

const TYPING_PAUSE_MS = 150;
const MAX_LOOK_UPS = 30; // a rule may name a thousand items

let fields = 0;

/** Help with typing is optional, and its failure must not close the form. */
const orNothing = (promise) =>
  promise.catch((error) => {
    if (!(error instanceof ApiError)) throw error;
  });

/** `suggest` gives pairs of a value and its label for the typed text, and `explain` a few words about a value. */
export function valuesField(label, initial = [], { suggest, explain, placeholder } = {}) {
  const [chips, options] = [h("ul", { class: "values" }), h("datalist", { id: `suggestions-${++fields}` })];
  const values = new Set();
  let typing;

  const announce = () => element.dispatchEvent(new Event("input", { bubbles: true }));

  function chip(value) {
    const about = h("small");
    function remove() {
      values.delete(value);
      item.remove();
      input.focus();
      announce();
    }
    const item = h("li", {}, h("span", {}, h("bdi", {}, value), about), button("×", remove, { "aria-label": `Remove ${value}` }));
    if (explain && values.size <= MAX_LOOK_UPS) orNothing(explain(value)).then((text) => fill(about, text && ` ${text}`));
    return item;
  }

  function add(texts) {
    for (const text of texts) if (text && !values.has(text) && values.add(text)) chips.append(chip(text));
  }

  function take(text = input.value) {
    add(text.split(/[\n\t]/).map((each) => each.trim()));
    input.value = "";
    announce();
  }

  const offer = newestOnly(
    () => suggest && orNothing(suggest(input.value.trim())),
    (pairs = []) => fill(options, pairs.map(([value, text]) => h("option", { value }, text))),
  );

  const input = h("input", {
    list: options.id,
    placeholder,
    maxlength: 200,
    autocomplete: "off",
    enterkeyhint: "enter",
    onfocus: offer,
    oninput(event) {
      if ((event.inputType ?? "insertReplacementText") === "insertReplacementText") return take(); // a suggestion
      clearTimeout(typing);
      typing = setTimeout(offer, TYPING_PAUSE_MS);
    },
    onkeydown(event) {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault(); // or it would save the form
      take();
    },
    onpaste(event) {
      const text = event.clipboardData.getData("text");
      if (!/[\n\t]/.test(text)) return;
      event.preventDefault(); // cells from a spreadsheet, which an input would join
      take(text);
    },
  });

  add(initial);
  const element = h("div", { class: "field" }, h("label", {}, label, input), options, chips);
  // Text that was typed counts without Enter too.
  return { element, input, read: () => [...new Set([...values, input.value.trim()])].filter(Boolean) };
}
