// Problems with their fixes, and the progress of downloads.

import { get } from "./api.js";
import { announce, assign, byId, element } from "./dom.js";
import { state, update, watch } from "./state.js";

const POLL_MS = 400;
let shown = null;
let polling = false;

export function report(message, actions = [], calm = false) {
  update({ problem: { message, actions, calm } });
}

function button({ label, run }, kind) {
  const node = element("button", { type: "button", class: kind }, label);
  node.addEventListener("click", () => {
    byId("model").focus({ preventScroll: true }); // This button is about to go.
    update({ problem: null });
    run?.();
  });
  return node;
}

function drawProblem() {
  if (state.problem === shown) return;
  shown = state.problem;
  byId("problem").hidden = !shown;
  byId("alert").textContent = byId("problem-text").textContent = shown?.message ?? "";
  if (!shown) return;
  byId("problem").classList.toggle("calm", shown.calm);
  byId("problem-actions").replaceChildren(
    ...shown.actions.map((action) => button(action, action.primary ? "primary" : "")),
    button({ label: "Close" }, "quiet"),
  );
}

const megabytes = (bytes) => Math.round(bytes / 1e6).toLocaleString("en");

function drawProgress(download) {
  const bar = byId("progress-bar");
  const amount = download?.total
    ? `: ${megabytes(download.done)} of ${megabytes(download.total)} MB`
    : "";
  const text = download
    ? `Downloading ${download.source} for ${download.model}${amount}. This happens once.`
    : `Opening ${state.opening}…`;
  assign(byId("progress"), { hidden: !download && !state.opening });
  assign(byId("progress-text"), { textContent: text });
  if (download?.total) assign(bar, { max: download.total, value: download.done });
  else bar.removeAttribute("value");
}

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));
const waits = () => state.opening || state.waiting;

/** Any request that takes a while may be waiting for a download. */
async function poll() {
  if (!waits()) drawProgress(null);
  if (polling || !waits()) return;
  polling = true;
  let source = null;
  for (await pause(); waits(); await pause()) {
    const reply = await get("/api/downloads").then((response) => response.json(), () => null);
    const download = waits() ? reply?.downloads[0] : null;
    if (download && download.source !== source) announce(`Downloading ${download.source}.`);
    source = download?.source;
    drawProgress(download);
  }
  polling = false;
}

watch(drawProblem);
watch(poll);
