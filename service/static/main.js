// Chooses what the page shows: the storefront, the operator's view, or the sign-in form.

import { ApiError, call, callShop, forgetKey, hasKey, newestOnly } from "./api.js";
import { button, fill } from "./dom.js";
import { operatorView } from "./operator/view.js";
import { signIn } from "./sign-in.js";
import { storefrontView } from "./storefront/view.js";

const [main, problem, lock, shopKind] = ["main", "#problem", "#lock", "#shop-kind"].map((selector) =>
  document.querySelector(selector),
);
const RETRY_MS = 2000;
const isOperator = () => location.hash === "#operator";

// Kept while the operator's view is open, so that the session goes on afterwards.
let storefront = { builtFor: null, element: null };
let shownHash = null;

async function readLiveModel() {
  const ready = await call("health/ready");
  shopKind.textContent = ready.demo ? "Demo: a synthetic shop" : "Live shop: clicks made here never train a model";
  return ready;
}

async function chooseView() {
  const { demo, model_version: version } = await readLiveModel();
  if (isOperator()) {
    return hasKey()
      ? operatorView(readLiveModel)
      : signIn("The operator's view can change which model is live.", route);
  }
  const builtFor = `${version} ${hasKey()}`;
  try {
    if (storefront.builtFor !== builtFor) {
      storefront = { builtFor, element: storefrontView({ ...(await callShop("shop")), demo }) };
    }
    return storefront.element;
  } catch (error) {
    // 404: a real model is live. 401: the shopper routes have a key too.
    if (hasKey() || ![401, 404].includes(error.status)) throw error;
    return signIn("This shop's catalogue is not public.", route);
  }
}

const route = newestOnly(chooseView, (view) => {
  for (const link of document.querySelectorAll("nav a[href^='#']")) {
    link.ariaCurrent = (link.hash === "#operator") === isOperator() ? "page" : null;
  }
  shownHash = location.hash;
  lock.hidden = !hasKey();
  fill(problem);
  fill(main, view).querySelector(".sign-in input")?.focus();
});

function lockUp() {
  forgetKey();
  storefront = { builtFor: null, element: null };
  document.querySelector("dialog")?.close();
  fill(main);
  route();
}

let retry = null;

/** Takes the message down once the service answers again, and shows the view if that had failed to load. */
function awaitService() {
  async function tryAgain() {
    if (!(await call("health/live").catch(() => null))) return awaitService();
    fill(problem);
    if (shownHash !== location.hash || !main.hasChildNodes()) route();
  }
  clearTimeout(retry);
  retry = setTimeout(tryAgain, RETRY_MS);
}

// Every request that fails ends here, unless its caller has something better to say.
addEventListener("unhandledrejection", (event) => {
  const error = event.reason;
  if (!(error instanceof ApiError)) return;
  event.preventDefault();
  if (error.status === 401 && hasKey()) return lockUp();
  if (error.status === 404 && !hasKey() && storefront.element) return lockUp(); // a real model replaced the demo's
  document.querySelector("dialog")?.close();
  fill(
    problem,
    error.message,
    button("Dismiss", () => fill(problem)),
  );
  if (error.isOutage) awaitService();
  else clearTimeout(retry);
});
addEventListener("hashchange", route);
lock.addEventListener("click", lockUp);
route();
