// Requests to the service. The admin key lives in this variable alone, so a reload forgets it.

let adminKey = null;

export const hasKey = () => adminKey !== null;
export const forgetKey = () => (adminKey = null);

export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }

  /** No reply came, or only a proxy's. */
  get isOutage() {
    return [0, 502, 504].includes(this.status);
  }
}

async function send(path, { query = {}, body, method = body ? "POST" : "GET", key = adminKey } = {}) {
  // Relative, so that the page also works behind a proxy that adds a prefix.
  const address = new URL(path, document.baseURI);
  address.search = new URLSearchParams(query);
  const headers = key === null ? {} : { Authorization: `Bearer ${key}` };
  const response = await fetch(address, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError(0, "The service does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const error = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  throw new ApiError(response.status, error.detail);
}

export const call = async (path, options) => (await send(path, options)).json();
export const readText = async (path) => (await send(path)).text();

/** The storefront's routes: the whole shop with the key, and only a demo's synthetic items without. */
export const callShop = (path, options) => call(`${hasKey() ? "storefront" : "demo"}/${path}`, options);

/** Keeps the key if the service takes it. */
export async function unlock(text) {
  // A header carries bytes, and the service compares them as UTF-8.
  const key = String.fromCharCode(...new TextEncoder().encode(text.trim()));
  await send("storefront/insights", { key, body: { items: [] } }); // the admin route that does least
  adminKey = key;
}

/** Wraps `load`, so that a slow reply is never shown over a newer one. */
export function newestOnly(load, show) {
  let newest = 0;
  return async (...values) => {
    const own = ++newest;
    const result = await load(...values);
    if (own === newest) show(result, ...values);
  };
}
