// This tab's session in the shop: its events, and the requests about it.

import { call, callShop } from "../api.js";

// Its own row in the online results, so that this page never moves a real widget's rates.
const PLACEMENT = "pasbr-page";

const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export class Visit {
  customer = null; // `user_id` and `user_token` of one of the demo's, or null for a guest
  #id = randomId();
  #events = [];
  #clicks = []; // the items of the events that the model reads
  #unsent = []; // events without a receipt. Their ids make it safe to send them again
  #hasEnded = false;
  #user = null; // the customer of this session, which `customer` runs ahead of
  #earlier = new Map(); // by id, the products from a customer's history that reasons have named
  #queue = Promise.resolve();

  /** One at a time, so that clicks are stored, and their replies drawn, in the order that they were made. */
  #inTurn(work) {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  #keep(events) {
    this.#events = events;
    this.#clicks = events.filter(({ type }) => type !== "remove_from_cart").map(({ item }) => item);
  }

  /** Returns the recommendations that came with the last receipt, if there was anything to send. */
  async #sendClicks(query) {
    let receipt;
    while (this.#unsent.length) {
      const [{ item, ...fields }] = this.#unsent;
      // Asked each time, since a real model may have replaced the demo's while this tab was open.
      const { demo } = await call("health/ready");
      if (fields.type === "purchase" && !demo) {
        this.#unsent.shift();
        continue;
      }
      const body = { item_id: item.item_id, ...fields, ...(demo && this.#user), train: demo };
      receipt = await call(`sessions/${this.#id}/click`, { query, body }).catch((error) => {
        if (error.status >= 400 && error.status < 500) this.#unsent.shift(); // it would only be refused again
        throw error;
      });
      this.#unsent.shift();
      // The service's count holds: it forgets a session that was left alone for long.
      this.#keep([...this.#events, { item, type: fields.type }].slice(-receipt.length));
      this.#hasEnded = false;
    }
    return receipt?.recommendations;
  }

  /** Whether the service has forgotten the clicks that the page shows. */
  async #isForgotten() {
    return this.#events.length > 0 && (await callShop(`visits/${this.#id}`)).length === 0;
  }

  /** The products that the reasons can name: the clicks, and what a customer saw on earlier visits. */
  async #named({ items }) {
    const ids = new Set(this.#user && items.flatMap((item) => item.because ?? []).map((reason) => reason.item_id));
    for (const { item_id: id } of [...this.#clicks, ...this.#earlier.values()]) ids.delete(id);
    const search = async (id) => (await callShop("items", { query: { q: id } })).items.find((item) => item.item_id === id);
    await Promise.all([...ids].map(async (id) => this.#earlier.set(id, (await search(id)) ?? { item_id: id })));
    return [...this.#clicks, ...this.#earlier.values()];
  }

  async #state(options) {
    const query = { ...options, explain: true, placement: PLACEMENT };
    let recommendations = await this.#sendClicks(query);
    if (!recommendations) {
      recommendations = await this.recommend(query).catch(async (error) => {
        // A demo's customers go with its model, and this request's failure tells the page so.
        if (error.status === 401) await callShop("shop");
        throw error;
      });
      if (!recommendations.degraded && (await this.#isForgotten())) {
        this.#keep([]);
        this.#hasEnded = true;
      }
    }
    const [insights, named] = await Promise.all([
      callShop("insights", { body: { items: this.#clicks.map((item) => item.item_id) } }),
      this.#named(recommendations),
    ]);
    const isCustomer = this.#user !== null;
    return { clicks: this.#clicks, named, isCustomer, hasEnded: this.#hasEnded, recommendations, insights };
  }

  recommend = (options) => call(`sessions/${this.#id}/recommendations`, { query: { ...options, ...this.#user } });

  recommendFor = (item, route, options) =>
    call(`items/${encodeURIComponent(item.item_id)}/${route}`, {
      query: { ...options, ...this.#user, session_id: this.#id },
    });

  /** By its items, since a cart may outlast the session, and the session's set would hold its purchases too. */
  recommendForCart = (items, options) =>
    call("recommendations", {
      body: {
        ...options,
        ...this.#user,
        session_id: this.#id,
        strategy: "bought_together",
        items: items.map((item) => item.item_id),
      },
    });

  refresh = (options) => this.#inTurn(() => this.#state(options));

  isForgotten = () => this.#inTurn(() => this.#isForgotten());

  /** An event of this type for each item. Purchases that are sent together are one order. */
  send = (type, items, options, recommendationId) =>
    this.#inTurn(() => {
      const shared = { type, recommendation_id: recommendationId, ...(type === "purchase" && { order_id: randomId() }) };
      this.#unsent.push(...items.map((item) => ({ item, event_id: randomId(), ...shared })));
      return this.#state(options);
    });

  restart(options, customer) {
    this.customer = customer;
    return this.#inTurn(() => {
      [this.#id, this.#user, this.#unsent, this.#hasEnded] = [randomId(), customer, [], false];
      this.#keep([]);
      return this.#state(options);
    });
  }
}
