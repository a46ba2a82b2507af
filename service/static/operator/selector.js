// The fields that choose items by id, category, brand and tag, with suggestions from the catalogue.

import { call } from "../api.js";
import { h } from "../dom.js";
import { levelsOf } from "../format.js";
import { valuesField } from "./values.js";

const SUGGESTIONS = 20;
const SEARCHED_FOR_BRANDS = 200;

const search = async (q, limit) => (await call("storefront/items", { query: { q, limit } })).items;
const distinct = (names) => [...new Set(names.filter(Boolean))].sort().map((name) => [name]);
const withAncestors = (path) => levelsOf(path).map((_, level, all) => all.slice(0, level + 1).join(" > "));

async function titleOf(id) {
  try {
    return (await call(`items/${encodeURIComponent(id)}`)).title;
  } catch (error) {
    if (error.status !== 404) throw error;
    return "(not in the catalogue)";
  }
}

export const itemsField = (label, ids) =>
  valuesField(label, ids, {
    placeholder: "Search by title or id",
    suggest: async (text) =>
      (await search(text, SUGGESTIONS)).map(({ item_id: id, title }) => [id, title && `${title} (${id})`]),
    explain: titleOf,
  });

/** `read` gives a rule's `items` or `when`, without the keys that were left empty. */
export function selector(initial = {}) {
  let outline;
  const shop = async () => (outline ??= await call("storefront/shop"));
  const fields = {
    item_id: itemsField("Items", initial.item_id),
    category: valuesField("Categories", initial.category, {
      suggest: async () => distinct((await shop()).categories.flatMap(withAncestors)),
    }),
    brand: valuesField("Brands", initial.brand, {
      suggest: async (text) => distinct((await search(text, SEARCHED_FOR_BRANDS)).map((item) => item.brand)),
    }),
    tag: valuesField("Tags", initial.tag, { suggest: async () => distinct((await shop()).tags) }),
  };
  const parts = Object.values(fields).map((field) => field.element);
  const entries = () => Object.entries(fields).map(([key, field]) => [key, field.read()]);
  return {
    element: h("div", { class: "fields" }, parts),
    inputOf: (key) => (fields[key] ?? fields.item_id).input,
    read: () => Object.fromEntries(entries().filter(([, values]) => values.length)),
  };
}
