// The running or last experiment: its verdict, each arm's money, and the controls that start and stop one.

import { call, newestOnly } from "../api.js";
import { button, fill, h, note, panel } from "../dom.js";
import { count, moment, money } from "../format.js";
import { confirmed } from "./confirm.js";
import { table } from "./table.js";

const PATH = "models/experiment";
const CONTROLS = { external: "your own recommender, or none", popular: "popular items" };
const VERDICTS = { live: "The live model wins", experiment: "The experiment wins", undecided: "Undecided" };
const HEADINGS = ["Arm", "Sessions", "Orders", "Conversion", "Revenue", "Revenue a session", "Order value"];

const signed = (amount, digits) =>
  amount.toLocaleString(undefined, { signDisplay: "exceptZero", maximumFractionDigits: digits });
const orDash = (value, format) => (value === null ? "–" : format(value));

export const describe = ({ version, share }) =>
  `${count(100 * share)}% of sessions get ${Object.hasOwn(CONTROLS, version) ? CONTROLS[version] : `model ${version}`}`;

const armRow = (arm, version) => [
  arm.arm === "live" ? "Live" : ["Experiment ", h("code", {}, version)],
  count(arm.sessions),
  count(arm.orders),
  orDash(arm.conversion, (percent) => `${percent.toFixed(2)}%`),
  money(arm.revenue),
  orDash(arm.revenue_per_session, money),
  orDash(arm.order_value, money),
];

const difference = ({ revenue_per_session: amount, percent, interval: [from, to], order_cap: cap }) =>
  note(
    `Experiment less live: ${signed(amount, 3)} a session`,
    percent !== null && ` (${signed(percent, 1)}%)`,
    `, with a 95% interval of ${signed(from, 3)} to ${signed(to, 3)}. The test counts no order as more than `,
    `${money(cap)}, and stays valid however often you look.`,
  );

const outcome = (report) => [
  note(
    report.running ? `Since ${moment(report.started)}` : `From ${moment(report.started)} to ${moment(report.ended)}`,
    `: ${describe(report)}.`,
    report.admin_purchases_only && " Only purchases that were sent with the admin key count.",
  ),
  h("div", { class: `verdict ${report.verdict}` }, h("b", {}, VERDICTS[report.verdict]), h("p", {}, report.summary)),
  report.warnings.map((warning) => h("p", { class: "bad" }, warning)),
  table(
    "Arms",
    HEADINGS,
    report.arms.map((arm) => armRow(arm, report.version)),
  ),
  report.difference && difference(report.difference),
];

/** `onChange` reads the service's state again. */
export function experiment(onChange) {
  const [state, body] = [h("span", { class: "badge" }), h("div", { tabindex: -1 }, note("Counting…"))];
  const version = h("select");
  const share = h("input", { type: "number", min: 0.1, max: 99.9, step: 0.1, value: 50, required: true });
  let offered = null;

  async function change(options) {
    await call(PATH, options);
    await onChange();
    return body;
  }

  function onsubmit(event) {
    event.preventDefault();
    const wanted = { version: version.value, share: share.valueAsNumber / 100 };
    const consequences = h("p", {}, `${describe(wanted)}, until you stop it. Its verdict replaces the last one.`);
    confirmed("Start", consequences, () => change({ method: "PUT", body: wanted }));
  }

  const start = h(
    "form",
    { class: "tools", onsubmit, hidden: true },
    h("label", {}, "Compare the live model with", version),
    h("label", {}, "Share of sessions, %", share),
    h("button", {}, "Start an experiment"),
  );
  const stopping = () => h("p", {}, "Every session gets the live model. The verdict stays as it is now.");
  const stop = button("Stop the experiment", () => confirmed("Stop", stopping(), () => change({ method: "DELETE" })), {
    hidden: true,
  });

  const load = newestOnly(
    () => call(PATH),
    (report) => {
      fill(state, report.arms.length > 0 && (report.running ? "running" : "ended"));
      state.classList.toggle("good", report.running);
      fill(body, report.arms.length ? outcome(report) : note(report.summary));
    },
  );

  function show({ listing, running }) {
    [start.hidden, stop.hidden] = [running !== null, running === null];
    const versions = listing.filter((model) => model.readable && !model.live).map((model) => model.version);
    if (offered === versions.join()) return; // or the list would close under the pointer
    offered = versions.join();
    const chosen = version.value;
    const choices = [...Object.entries(CONTROLS), ...versions.toReversed().map((each) => [each, `model ${each}`])];
    fill(
      version,
      choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
    );
  }

  const tools = h("div", { class: "tools" }, button("Refresh", load), stop);
  const element = panel("experiment", "Experiment", body, tools, start);
  element.querySelector("h2").append(" ", state);
  return { element, load, show };
}
