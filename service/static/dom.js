// Building elements. A string is always a text node, so nothing from a catalogue can become markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces the children. Lists are flattened, and null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const note = (...children) => h("p", { class: "note" }, children);

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, label);

export const panel = (name, title, ...children) =>
  h("section", { class: `panel ${name}`, "aria-label": title }, h("h2", {}, title), children);

/** A modal dialog that leaves the document once it is closed. */
export function openDialog(name, title, ...children) {
  const heading = h(
    "header",
    {},
    h("h2", {}, title),
    button("Close", () => dialog.close()),
  );
  const dialog = h("dialog", { class: name, "aria-label": title, onclose: () => dialog.remove() }, heading, children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** The address if it is an http(s) one, and otherwise null. */
export function webAddress(text) {
  const address = URL.canParse(text) ? new URL(text) : null;
  return ["http:", "https:"].includes(address?.protocol) ? address.href : null;
}
