// The task, the viewing time, and how a long page is seen.

import { assign, byId, element } from "./dom.js";
import { readingBranch, usualTask } from "./models.js";
import { currentBranch, listed, state, update, viewingSeconds, watch } from "./state.js";

export const VIEWPORTS = [
  { value: "1440x900", label: "Scrolled on a laptop" },
  { value: "390x844", label: "Scrolled on a phone" },
  { value: "whole", label: "All at once" },
];
const TYPED = "typed";
let drawnModel = null;
let drawnWords = "";

const taskValue = (branch, task) => JSON.stringify([branch, task]);

function taskGroup(branch) {
  const suffix = branch.scanpaths || state.model.branches.length === 1 ? "" : " (heatmap only)";
  const options = branch.tasks.map((task) =>
    element("option", { value: taskValue(branch.name, task) }, task + suffix),
  );
  return element("optgroup", { label: branch.name }, ...options);
}

function drawTasks() {
  const { model, typed, task } = state;
  if (model !== drawnModel) {
    drawnModel = model;
    const own = element("option", { value: TYPED, hidden: "", disabled: "" }, "in your own words");
    byId("task").replaceChildren(...model.branches.map(taskGroup), own);
    const finds = Boolean(listed(model.name).answers);
    byId("words-field").hidden = !readingBranch(model);
    byId("words-label").textContent = finds ? "Thing to find" : "Or type a task";
    byId("words").placeholder = finds ? "such as: the lighthouse" : "in your own words";
  }
  assign(byId("task"), { disabled: false, value: typed ? TYPED : taskValue(state.branch, task) });
  const words = typed ? task : "";
  if (words !== drawnWords) byId("words").value = drawnWords = words;
}

function drawSeconds() {
  const seconds = viewingSeconds();
  const text = seconds ? `${seconds.toFixed(1)} s` : "none for this task";
  const [min, max] = [state.setup.shortest_seconds, currentBranch().longest].map(String);
  assign(byId("seconds"), { disabled: !seconds, min, max, value: String(seconds ?? 0), ariaValueText: text });
  assign(byId("seconds-value"), { textContent: text });
}

function drawViewport() {
  const upright = state.versions.some(({ width, height }) => height > width);
  const undecided = state.versions.some(({ tall }) => tall);
  byId("viewport-field").hidden = !upright;
  assign(byId("viewport"), { value: state.viewport ?? (undecided ? "" : "whole") });
}

function useWords(event) {
  event.preventDefault();
  const words = byId("words").value.trim();
  if (!words && !state.typed) return;
  const branch = readingBranch(state.model, currentBranch());
  const task = words || usualTask(branch);
  update({ branch: branch.name, task, typed: Boolean(words), anyTask: false });
}

byId("viewport").append(...VIEWPORTS.map(({ value, label }) => element("option", { value }, label)));
byId("viewport").addEventListener("change", (event) => update({ viewport: event.target.value }));
byId("seconds").addEventListener("input", (event) => update({ seconds: event.target.valueAsNumber }));
byId("controls").addEventListener("submit", useWords);
byId("task").addEventListener("change", (event) => {
  const [branch, task] = JSON.parse(event.target.value);
  update({ branch, task, typed: false, anyTask: false });
});

watch(() => {
  drawViewport();
  if (!state.model) return;
  drawTasks();
  drawSeconds();
});
