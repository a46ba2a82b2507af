// The shop's three pages, each with its widgets: the catalogue, a product, and the cart.

import { button, fill, h } from "../dom.js";
import { cartPage } from "./cart.js";
import { productPage } from "./product-page.js";
import { shelf } from "./shelf.js";
import * as widgets from "./widgets.js";

const HOME = { name: "catalogue" };
const CART = { name: "cart" };

/** A place is a page's name, and a product page's item. The browser's history holds it, for Back and Forward. */
export function pages(shop, visit, cart, catalogue, onClick) {
  let [place, shelves, loadedFor] = [HOME, [], null];
  let left = { scroll: 0, focus: null }; // where the catalogue was left

  const [above, below] = [h("div"), h("div")];
  const toCatalogue = button("Catalogue", () => open(HOME), { class: "to-catalogue" });
  const toCart = button("", () => open(CART), { class: "to-cart" });
  const bar = h("div", { class: "page-bar", role: "group", "aria-label": "Pages" }, toCatalogue, toCart);
  const element = h("div", { class: "pages" }, bar, above, catalogue, below);

  function widgetsHere() {
    const [again, items] = [visit.customer && widgets.buyAgain(visit), cart.items()];
    if (place.item) return [widgets.boughtTogether(visit, place.item), widgets.similar(visit, place.item)];
    if (place.name === CART.name) return [items.length > 0 && widgets.withCart(visit, items), again];
    return [again, widgets.trending(visit)];
  }

  function mainPart(message) {
    if (place.item) return productPage(place.item, shop, cart, () => open(CART));
    const redraw = (words) => (draw(words), focus());
    return place.name === CART.name && cartPage(cart, shop, { onClick, redraw, isCustomer: Boolean(visit.customer), message });
  }

  /** The shelves stay empty until `load`, so that a click is stored before they are asked for. */
  function draw(message) {
    const wanted = [...widgetsHere().filter(Boolean), widgets.recentlyViewed(visit, place.item)];
    [shelves, loadedFor] = [wanted.map((widget) => shelf(widget, shop, onClick)), null];
    const elements = shelves.map((each) => each.element);
    fill(below, elements.pop());
    fill(above, mainPart(message), elements);
    catalogue.hidden = place.name !== HOME.name;
    toCatalogue.ariaCurrent = catalogue.hidden ? null : "page";
    toCart.ariaCurrent = place.name === CART.name ? "page" : null;
    countCart();
  }

  const countCart = () => fill(toCart, "Cart ", h("span", { class: "badge good" }, cart.items().length || ""));
  const focus = () => (catalogue.hidden ? above.querySelector("h2") : left.focus)?.focus({ preventScroll: true });
  const load = () => shelves.forEach((each) => each.load());

  function moveTo(next) {
    const active = document.activeElement;
    const hadFocus = element.contains(active) && !bar.contains(active);
    if (!catalogue.hidden) left = { scroll: scrollY, focus: catalogue.contains(active) ? active : null };
    const top = scrollY + Math.min(0, element.getBoundingClientRect().top);
    place = next;
    draw();
    scrollTo(0, catalogue.hidden ? top : left.scroll);
    if (hadFocus || !catalogue.hidden) focus();
  }

  function enter(next) {
    if (next.name !== place.name || next.item?.item_id !== place.item?.item_id) history.pushState(next, "");
    moveTo(next);
  }

  const open = (next) => (enter(next), load());

  addEventListener("popstate", ({ state }) => {
    if (!element.isConnected || location.hash === "#operator") return;
    moveTo(state ?? HOME);
    load();
  });
  draw();

  return {
    element,
    countCart,
    openProduct: (item) => enter({ name: "product", item }),
    reset: () => enter(HOME),
    catchUp: () => shelves.forEach((each) => each.isStale() && each.load()),
    /** A new array of clicks means that the session has changed, and not just the list's options. */
    show({ clicks }) {
      if (clicks !== loadedFor) load();
      loadedFor = clicks;
    },
  };
}
