// The widgets that a shop places around its pages, and the call behind each.

const bySession = (visit, { strategy, ...filters }, title, empty) => ({
  name: strategy.replace("_", "-"),
  title,
  call: `strategy=${strategy}`,
  ask: (options) => visit.recommend({ ...options, ...filters, strategy }),
  empty,
});

const byItem = (visit, item, route, title, empty) => ({
  name: route,
  title,
  call: `/items/{id}/${route}`,
  ask: (options) => visit.recommendFor(item, route, options),
  empty,
});

export const trending = (visit) => bySession(visit, { strategy: "trending" }, "Trending", "Nothing is rising now.");
export const recentlyViewed = (visit, shown) =>
  bySession(visit, { strategy: "recently_viewed", ...(shown && { exclude: shown.item_id }) }, "Recently viewed");
export const buyAgain = (visit) =>
  bySession(visit, { strategy: "buy_again" }, "Buy again", "No earlier purchase is left to offer.");

export const boughtTogether = (visit, item) =>
  byItem(visit, item, "bought-together", "Bought together", "Nothing on sale goes with this product.");
export const similar = (visit, item) => byItem(visit, item, "similar", "Similar products", "Nothing else is on sale.");

export const withCart = (visit, items) => ({
  name: "with-cart",
  title: "Goes with your cart",
  call: "strategy=bought_together",
  ask: (options) => visit.recommendForCart(items, options),
  empty: "Nothing on sale goes with these products.",
});
