// Scanpaths on a picture, whole or played in real time.

import { assign, byId, shape } from "./dom.js";
import { currentBranch, state, update, viewingSeconds, watch } from "./state.js";

const RING = 1 / 55; // The radius for `RING_MS`, as a share of the picture's width.
const RING_MS = 250; // Also the pace of a model that has no durations.
const layers = new Map(); // For each <svg>: { view, fixations }.
let began = null; // When playing began.

function line(from, to, fromRadius, toRadius) {
  const [across, down] = [to[0] - from[0], to[1] - from[1]];
  const length = Math.hypot(across, down);
  if (length <= fromRadius + toRadius) return [];
  const along = (distance) => [from[0] + (across * distance) / length, from[1] + (down * distance) / length];
  const [[x1, y1], [x2, y2]] = [along(fromRadius), along(length - toRadius)];
  return [shape("line", { x1, y1, x2, y2 })];
}

/** Each is a numbered ring, whose area is its duration, with the saccade that leads to it. */
function fixationsOf({ viewer, points, onsets, durations }, unit) {
  const colours = state.setup.path_colours;
  const times = points.map((_, index) => durations?.[index] ?? RING_MS);
  const radii = times.map((time) => unit * Math.sqrt(Math.min(Math.max(time / RING_MS, 0.3), 9)));
  return points.map(([x, y], index) => {
    const node = shape(
      "g",
      { color: colours[viewer % colours.length] },
      ...(index ? line(points[index - 1], [x, y], radii[index - 1], radii[index]) : []),
      shape("circle", { cx: x, cy: y, r: radii[index] }),
      shape("text", { x, y, "font-size": 0.8 * unit }, index || ""),
    );
    const onset = onsets?.[index] ?? index * RING_MS;
    return { node, onset, end: onset + times[index] };
  });
}

/** With no `view`, the layer is hidden. */
export function drawPaths(svg, { width, height }, view) {
  svg.toggleAttribute("hidden", !view);
  if (layers.get(svg)?.view === view) return;
  const unit = RING * Math.min(Math.max(width, height), 2 * Math.min(width, height));
  const fixations = (view?.scanpaths ?? []).flatMap((path) => fixationsOf(path, unit));
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.replaceChildren(...fixations.map(({ node }) => node));
  layers.set(svg, { view, fixations });
}

const allFixations = () => [...layers.values()].flatMap(({ fixations }) => fixations);

function showAt(time) {
  for (const { node, onset, end } of allFixations()) {
    node.toggleAttribute("hidden", onset > time);
    node.classList.toggle("now", onset <= time && time < end);
  }
}

function stop() {
  began = null;
  showAt(Infinity);
  update();
}

function frame() {
  if (began === null) return;
  const [time, seconds] = [performance.now() - began, viewingSeconds()];
  const length = seconds ? 1000 * seconds : Math.max(...allFixations().map(({ end }) => end));
  if (time >= length || state.show !== "scanpaths") return stop();
  showAt(time);
  byId("clock").textContent = seconds
    ? `${(time / 1000).toFixed(1)} of ${seconds.toFixed(1)} s`
    : `Fixation ${Math.floor(time / RING_MS)}`;
  requestAnimationFrame(frame);
}

function play() {
  began = performance.now();
  update({ show: "scanpaths" });
  frame();
}

function draw() {
  const possible = Boolean(currentBranch()?.scanpaths);
  const shown = possible && state.show === "scanpaths";
  const viewed = state.versions.some(({ id }) => state.views[id]?.scanpaths.length);
  assign(byId("show-heatmap"), { checked: !shown });
  assign(byId("show-scanpaths"), { checked: shown, disabled: !possible });
  assign(byId("play"), { disabled: !viewed, textContent: began === null ? "Play" : "Stop" });
  byId("legend").hidden = shown;
  byId("clock").hidden = !shown;
  const rings = viewingSeconds() ? " Larger rings are longer looks." : "";
  if (began === null) assign(byId("clock"), { textContent: `A colour for each viewer.${rings}` });
}

byId("play").addEventListener("click", () => (began === null ? play() : stop()));
for (const radio of document.getElementsByName("show")) {
  radio.addEventListener("change", () => update({ show: radio.value }));
}
watch(draw);
