// Says that parts of the page are out of date, from a failed or overdue request until one succeeds.

import { button, fill, h } from "../dom.js";

const OVERDUE_MS = 5000;

export function staleNotice(words, parts, retry) {
  const element = h("p", { class: "stale-notice", role: "alert" });
  const isStale = () => element.hasChildNodes();

  function mark(hasFailed) {
    if (hasFailed === isStale()) return;
    fill(element, hasFailed && [h("span", {}, h("b", {}, "Out of date. "), words), button("Try again", retry)]);
    for (const part of parts) part.classList.toggle("stale", hasFailed);
  }

  /** Passes on the request's result, or its failure. */
  async function watch(request) {
    const overdue = setTimeout(mark, OVERDUE_MS, true);
    try {
      const result = await request;
      mark(false);
      return result;
    } catch (error) {
      mark(true);
      throw error;
    } finally {
      clearTimeout(overdue);
    }
  }

  return { element, isStale, watch };
}
