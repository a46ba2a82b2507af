// A version's training report, in a frame that runs no script and cannot reach this page.

import { readText } from "../api.js";
import { h, openDialog } from "../dom.js";

export async function showReport(version) {
  const report = await readText(`models/${encodeURIComponent(version)}/report`);
  // The outer frame is ours, and only lets us fill the inner one, whose sandbox allows nothing.
  const frame = h("iframe", {
    title: "Training report",
    sandbox: "allow-same-origin",
    src: "page/report-frame.html",
    onload: () => (frame.contentDocument.querySelector("iframe").srcdoc = report),
  });
  openDialog("report", `Model ${version}`, frame);
}
