// pasbr for a shop's pages: draws a session id, sends clicks, and fills each <div data-pasbr="PLACEMENT">.
//   <script src="https://recs.shop.example/pasbr.js" data-item="A13" defer></script>
(() => {
  "use strict";
  const { src, dataset: settings } = document.currentScript;
  const STORAGE_KEY = "pasbr-session-v1";
  const IDLE_MS = 30 * 60 * 1000;
  const TIMEOUT_MS = 5000;

  const randomId = () =>
    Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

  // Shared by the shop's tabs. Where the browser refuses storage, it lasts for this page.
  let state = {};
  function session(changes) {
    try {
      state = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? state;
    } catch {}
    if (!(Date.now() - state.used < IDLE_MS)) state = { id: randomId() };
    state = { ...state, ...changes, used: Date.now() };
    try {
      localStorage.setItem(STORAGE_KEY, JSON.stringify(state));
    } catch {}
    return state;
  }

  // With no header of its own, a request needs no CORS preflight.
  async function send(route, query, init) {
    const address = new URL(`sessions/${session().id}/${route}`, src);
    address.search = new URLSearchParams(query);
    if (settings.key) address.searchParams.set("key", settings.key);
    const response = await fetch(address, { ...init, credentials: "omit", signal: AbortSignal.timeout(TIMEOUT_MS) });
    const reply = await response.json();
    if (!response.ok) throw new Error(reply.detail);
    return reply;
  }

  // A failure never breaks the shop's page.
  function warn(error) {
    console.warn("pasbr:", error.message);
    return null;
  }

  // A click leaves at once, since the page may be about to close. Recommendations wait for all before them.
  let pending = Promise.resolve();

  function click(itemId, fields) {
    const { followed } = session();
    const credit = followed?.item_id === String(itemId) ? followed : {};
    if (credit.item_id) session({ followed: null });
    const body = JSON.stringify({ ...credit, item_id: itemId, train: pasbr.train, ...fields });
    const sent = send("click", "", { method: "POST", body, keepalive: true }).catch(warn);
    pending = Promise.all([pending, sent]);
    return sent;
  }

  const recommend = (options) => (pending = pending.then(() => send("recommendations", options)).catch(warn));

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children.filter(Boolean)); // strings become text, never markup
    return made;
  }

  function webAddress(text) {
    const link = element("a", { href: text }); // which resolves it against the shop's page
    return text && /^https?:$/.test(link.protocol) ? link.href : null;
  }

  function card(item, { recommendation_id }) {
    const [href, image] = [item.url, item.image].map(webAddress);
    const money = {
      minimumFractionDigits: 2,
      ...(settings.currency && { style: "currency", currency: settings.currency }),
    };
    const amount = (price) => price.toLocaleString(undefined, money);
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
    // The product's own page sends the click, and credits it to this reply, so that it counts once.
    const follow = () => session({ followed: { item_id: item.item_id, recommendation_id } });
    if (href) for (const type of ["click", "auxclick", "contextmenu"]) made.addEventListener(type, follow);
    else made.addEventListener("click", () => (click(item.item_id, { recommendation_id }), render()));
    return made;
  }

  // A widget keeps what it holds, such as the shop's own fallback, unless there are items to show.
  const render = () =>
    Promise.all(
      Array.from(document.querySelectorAll("[data-pasbr]"), async (widget) => {
        const options = new URLSearchParams(widget.dataset.options);
        if (!options.has("k")) options.set("k", 8);
        if (widget.dataset.pasbr) options.set("placement", widget.dataset.pasbr);
        const reply = await recommend(options);
        if (reply?.items.length) widget.replaceChildren(...reply.items.map((item) => card(item, reply)));
      }),
    );

  const pasbr = (window.pasbr = {
    train: settings.train !== "false",
    sessionId: () => session().id,
    reset: () => void session({ id: randomId(), followed: null }),
    click,
    recommend,
    render,
  });
  if (settings.item) click(settings.item);
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", render);
  else render();
})();
