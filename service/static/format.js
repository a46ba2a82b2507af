// Numbers and names as people read them.

const cents = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 });

// A catalogue does not name its currency, so there is no sign.
export const money = (amount) => cents.format(amount);
export const count = (number) => number.toLocaleString();
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const nameOf = (item) => item.title || item.item_id;

export const levelsOf = (category) => category.split(">").map((level) => level.trim()).filter(Boolean);

/** A category in a few words: its lowest level that has a name, and the end of a long id below that. */
export function categoryLabel(category) {
  const levels = levelsOf(category).map((level) => level.replace(/^\d{5,}(\d{5})$/, "…$1"));
  const lowest = levels.at(-1) ?? category;
  return /^…?\d+$/.test(lowest) ? `${levels.at(-2) ?? "Category"} ${lowest}` : lowest;
}

/** Labels for a list of categories. Where two would read alike, both show the levels above them too. */
export function categoryLabels(categories) {
  const labels = categories.map(categoryLabel);
  const isShared = (label) => labels.indexOf(label) !== labels.lastIndexOf(label);
  return categories
    .map((category, place) => [category, isShared(labels[place]) ? category : labels[place]])
    .sort(([, a], [, b]) => a.startsWith("Category ") - b.startsWith("Category ") || a.localeCompare(b));
}
