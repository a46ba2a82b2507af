// pasbr for a shop's pages: draws a session id, sends clicks, and fills each <div data-pasbr="PLACEMENT">.
// The loader in docs/snippet.md imports this file and calls `startPasbr`. In a <script src> it starts by itself.

/** `settings` are the script's data attributes. `pasbr` is the loader's stand-in, which gets the real methods. */
window.startPasbr = (settings, pasbr) => {
  "use strict";
  const SESSION_KEY = "pasbr-session-v1";
  const VIEW_KEY = "pasbr-view-v1";
  const FOLLOWED_KEY = "pasbr-followed-v1:";
  const IDLE_MS = 30 * 60 * 1000;
  const FOLLOWED_MS = 2 * 60 * 1000;
  const TIMEOUT_MS = 5000;

  // A failure never breaks the shop's page.
  function warn(error) {
    console.warn("pasbr:", error.message);
    return null;
  }

  const given = (entries) => entries.filter(([, value]) => value != null);

  // A shop that swaps pages without loading them starts the snippet again, and only the newest may act.
  const listen = (type, act) => addEventListener(type, (event) => window.pasbr === pasbr && act(event), true);

  // ---- The session

  // A browser may refuse storage, even to name it.
  function read(area, key) {
    try {
      return JSON.parse(window[area].getItem(key));
    } catch {
      return null;
    }
  }

  function write(area, key, value) {
    try {
      if (value) window[area].setItem(key, JSON.stringify(value));
      else window[area].removeItem(key);
    } catch {}
  }

  const randomId = () =>
    Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

  // Shared by the shop's tabs. Without storage, it lasts for this page.
  let state = {};
  function session(changes) {
    state = read("localStorage", SESSION_KEY) ?? state;
    if (!(Date.now() - state.used < IDLE_MS)) state = { id: randomId(), reset: state.reset };
    state = { ...state, ...changes, used: Date.now() };
    write("localStorage", SESSION_KEY, state);
    return state;
  }

  // A reset is a logout, which a page from before it must not undo: Back can bring one up again.
  const resetAtStart = session().reset;
  const user = () =>
    settings.user && session().reset === resetAtStart
      ? { user_id: settings.user, user_token: settings.userToken || null }
      : {};

  // ---- Requests

  // With no header of its own, a request needs no CORS preflight.
  async function send(path, query, init) {
    const address = new URL(`${settings.service.replace(/\/$/, "")}/${path}`, document.baseURI);
    address.search = new URLSearchParams(given([...query, ["key", settings.key || null]]));
    const response = await fetch(address, { ...init, credentials: "omit", signal: AbortSignal.timeout(TIMEOUT_MS) });
    const reply = await response.json();
    if (!response.ok) throw Object.assign(new Error(reply.detail), { status: response.status });
    return reply;
  }

  async function sendClick(itemId, fields) {
    const own = Object.fromEntries(given(Object.entries(fields ?? {})));
    // So that a reloaded "thank you" page buys nothing twice.
    if (own.type === "purchase" && own.order_id) own.event_id ??= `${own.order_id}:${itemId}`.slice(0, 256);
    const all = { item_id: itemId, train: pasbr.train, ...user(), ...own };
    const body = JSON.stringify(Object.fromEntries(given(Object.entries(all))));
    return send(`sessions/${session().id}/click`, [], { method: "POST", body, keepalive: true });
  }

  // A click leaves at once, since the page may be about to close. Recommendations wait for those before them.
  let clicksSent = Promise.resolve();

  function click(itemId, fields, { isNewTab = false } = {}) {
    const credit = takeCredit(itemId, isNewTab);
    const sent = sendClick(itemId, { ...fields, recommendation_id: fields?.recommendation_id ?? credit }).catch(warn);
    clicksSent = Promise.all([clicksSent, sent]);
    return sent;
  }

  /** From an object, in which a list repeats its name, or from whatever URLSearchParams takes. */
  function queryOf(options) {
    const entries = options?.[Symbol.iterator] ? [...new URLSearchParams(options)] : Object.entries(options ?? {});
    const values = (value) => (value instanceof Set || Array.isArray(value) ? [...value] : [value]);
    return new URLSearchParams(given(entries.flatMap(([name, value]) => values(value).map((each) => [name, each]))));
  }

  /** The route that answers `query`, which loses the options that the route stands for. */
  function routeFor(query) {
    const itemId = query.get("for");
    query.delete("for");
    if (!itemId) return `sessions/${session().id}/recommendations`;
    query.set("session_id", session().id);
    const isBasket = query.get("strategy") === "bought_together";
    if (isBasket) query.delete("strategy");
    return `items/${encodeURIComponent(itemId)}/${isBasket ? "bought-together" : "similar"}`;
  }

  async function fetchRecommendations(options) {
    const query = queryOf(options);
    await clicksSent;
    const [path, customer] = [routeFor(query), user()];
    if (customer.user_token) {
      try {
        return await send(path, [...query, ...Object.entries(customer)]);
      } catch (error) {
        if (error.status !== 401) throw error;
        warn(error); // a cached page may outlive its token, and then gets what anyone would
      }
    }
    return send(path, query);
  }

  const recommend = (options) => fetchRecommendations(options).catch(warn);

  // ---- Credit. A product's own page sends the click on a link to it, so that it counts once.

  const isFresh = (followed) => followed?.session === session().id && Date.now() - followed.at < FOLLOWED_MS;

  function dropFollowed(isDropped) {
    try {
      for (const key of Object.keys(localStorage).filter((key) => key.startsWith(FOLLOWED_KEY))) {
        if (isDropped(read("localStorage", key))) localStorage.removeItem(key);
      }
    } catch {}
  }

  const recommendationOf = new WeakMap();

  // Each product has a key of its own, since tabs that open together would overwrite a shared one.
  function noteLink(event) {
    const link = event.target.closest?.("a[href]");
    if (!link || (event.type === "auxclick" && event.button !== 1)) return;
    const recommendation_id = recommendationOf.get(link);
    if (!recommendation_id) return dropFollowed((followed) => followed?.href === link.href);
    const byMenu = event.type === "contextmenu";
    const followed = { recommendation_id, byMenu, href: link.href, from: location.href };
    write("localStorage", FOLLOWED_KEY + link.dataset.item, { ...followed, session: session().id, at: Date.now() });
  }

  function takeCredit(itemId, isNewTab) {
    const key = FOLLOWED_KEY + String(itemId);
    const followed = read("localStorage", key);
    write("localStorage", key, null);
    // A page never learns what was chosen in a link's menu. A new tab that came from that page is the sign.
    const isFromThere = document.referrer && followed?.from?.startsWith(document.referrer);
    return isFresh(followed) && (!followed.byMenu || (isNewTab && isFromThere)) ? followed.recommendation_id : null;
  }

  // ---- Widgets

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children.filter(Boolean)); // strings become text, never markup
    return made;
  }

  function webAddress(text) {
    const link = element("a", { href: text }); // which resolves it against the shop's page
    return text && /^https?:$/.test(link.protocol) ? link.href : null;
  }

  function amount(price) {
    const currency = settings.currency?.trim();
    if (!currency) return price.toLocaleString(undefined, { minimumFractionDigits: 2 });
    if (/^[a-z]{3}$/i.test(currency)) return price.toLocaleString(undefined, { style: "currency", currency });
    // A sign stands where the shopper's language puts one. It does not say whether its currency has cents.
    const format = { style: "currency", currency: "EUR", trailingZeroDisplay: "stripIfInteger" };
    const parts = new Intl.NumberFormat(undefined, format).formatToParts(price);
    return parts.map(({ type, value }) => (type === "currency" ? currency : value)).join("");
  }

  function card(item, { recommendation_id }) {
    const [href, image] = [item.url, item.image].map(webAddress);
    const isReduced = item.price !== null && item.regular_price > item.price;
    const made = element(
      href ? "a" : "button",
      { className: "pasbr-item", ...(href ? { href } : { type: "button" }) },
      image && element("img", { src: image, alt: "", loading: "lazy" }),
      item.brand && element("span", { className: "pasbr-brand" }, item.brand),
      item.brand && " ",
      element("span", { className: "pasbr-title" }, item.title || item.item_id),
      " ",
      isReduced && element("s", { className: "pasbr-regular-price" }, amount(item.regular_price)),
      isReduced && " ",
      item.price !== null && element("span", { className: "pasbr-price" }, amount(item.price)),
    );
    made.dataset.item = item.item_id;
    if (href) recommendationOf.set(made, recommendation_id);
    else made.addEventListener("click", () => (click(item.item_id, { recommendation_id }), render()));
    return made;
  }

  /** The card that had the keyboard keeps it, or else the one that takes its place. */
  function replaceCards(widget, cards) {
    const focused = document.activeElement;
    const place = [...widget.children].findIndex((child) => child.contains(focused));
    widget.replaceChildren(...cards);
    if (place < 0) return;
    const same = cards.find((each) => each.dataset.item === focused.dataset.item);
    (same ?? cards[place] ?? cards.at(-1)).focus({ preventScroll: true });
  }

  const ownContent = new WeakMap();
  const newestRequest = new WeakMap();

  function show(widget, reply) {
    if (reply?.arm) widget.dataset.pasbrArm = reply.arm;
    if (reply?.items.length) {
      if (!ownContent.has(widget)) ownContent.set(widget, [...widget.childNodes]);
      replaceCards(widget, reply.items.map((item) => card(item, reply)));
      widget.dataset.pasbrState = "filled";
    } else if (widget.dataset.pasbrState !== "fallback" && (reply || !ownContent.has(widget))) {
      if (ownContent.has(widget)) widget.replaceChildren(...ownContent.get(widget));
      ownContent.delete(widget);
      widget.dataset.pasbrState = "fallback";
      widget.dispatchEvent(new CustomEvent("pasbr:fallback", { bubbles: true, detail: reply }));
    }
  }

  async function fillWidget(widget) {
    const options = new URLSearchParams(widget.dataset.options);
    if (!options.has("k")) options.set("k", 8);
    if (widget.dataset.pasbr) options.set("placement", widget.dataset.pasbr);
    if (widget.dataset.for) options.set("for", widget.dataset.for);
    newestRequest.set(widget, options);
    const reply = await recommend(options);
    if (newestRequest.get(widget) === options) show(widget, reply);
  }

  const render = () =>
    Promise.all(Array.from(document.querySelectorAll("[data-pasbr]"), (widget) => fillWidget(widget).catch(warn)));

  // ---- Arriving at a page

  // A reload repeats its view's event id, so the service counts it only if the session lacks it.
  function view(navigation) {
    const last = read("sessionStorage", VIEW_KEY);
    const event_id = navigation === "reload" && last?.item === settings.item ? last.event_id : randomId();
    write("sessionStorage", VIEW_KEY, { item: settings.item, event_id });
    click(settings.item, { event_id }, { isNewTab: navigation === "navigate" && history.length === 1 });
  }

  function arrive(navigation) {
    dropFollowed((followed) => !isFresh(followed));
    if (settings.item) view(navigation);
    if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", render);
    else render();
  }

  window.pasbr = Object.assign(pasbr, {
    train: pasbr.train ?? settings.train !== "false",
    ready: pasbr.ready ?? Promise.resolve(pasbr),
    sessionId: () => session().id,
    reset: () => void session({ id: randomId(), reset: randomId() }),
    click: (itemId, fields) => click(itemId, fields),
    recommend,
    render,
  });
  for (const type of ["click", "auxclick", "contextmenu"]) listen(type, noteLink);
  // The back/forward cache shows a page again without running its scripts.
  listen("pageshow", (event) => event.persisted && arrive("back_forward"));
  // A page that the browser prepares ahead may never be shown.
  if (document.prerendering) document.addEventListener("prerenderingchange", () => arrive("navigate"));
  else arrive(performance.getEntriesByType("navigation")[0]?.type);
  return pasbr;
};

if (document.currentScript) {
  const { src, dataset } = document.currentScript;
  startPasbr({ service: new URL(".", src).href, ...dataset }, {});
}
