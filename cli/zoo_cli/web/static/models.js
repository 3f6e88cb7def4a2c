// Choosing a model. One that must be downloaded is asked about first.

import { post } from "./api.js";
import { assign, byId, element } from "./dom.js";
import { report } from "./notices.js";
import { currentBranch, listed, state, update, watch } from "./state.js";

export const usualTask = (branch) => branch.tasks.find((t) => t === "free viewing") ?? branch.tasks[0];

/** The branch that takes typed words: the preferred one, if it can. */
export const readingBranch = (model, preferred) =>
  [preferred, ...model.branches].find((branch) => branch?.reads_text);

/** The model in use goes on answering until the new one is there. `words` become its task. */
export async function openModel(name, { words = null, download = false } = {}) {
  update({ opening: name, problem: null });
  try {
    const model = await (await post("/api/model", { model: name, download })).json();
    if (state.opening !== name) return;
    const first = model.branches.find((branch) => branch.name === model.first_branch);
    const reading = words && readingBranch(model, first);
    const task = reading
      ? { branch: reading.name, task: words, typed: true }
      : { branch: first.name, task: usualTask(first), typed: false };
    update({ model, ...task, anyTask: false, opening: null, views: {}, rows: [] });
  } catch (problem) {
    if (state.opening !== name) return;
    update({ opening: null });
    if (problem.code === "download") offerDownload(name, words);
    else report(problem.message, [{ label: "Try again", run: () => openModel(name, { words }) }]);
  }
}

export function offerDownload(name, words) {
  const { summary, download_mb: size } = listed(name);
  const need = `${name} must be downloaded first${size ? ` (${size} MB)` : ""}. That happens once.`;
  const run = () => openModel(name, { words, download: true });
  report(`${need} ${summary ?? ""}`, [{ label: `Download ${name}`, run, primary: true }], true);
}

function about(model, branch) {
  const viewers = branch.simulated ? " Some of its viewers were made up, so it says little about people." : "";
  return `${model.name} learned this task from: ${branch.datasets.join(", ")}.${viewers} ${model.notes}`;
}

function draw() {
  const select = byId("model");
  if (!state.setup) return;
  if (!select.length) {
    select.append(...state.setup.models.map(({ name }) => element("option", { value: name }, name)));
  }
  assign(select, { value: state.opening ?? state.model?.name ?? "" });
  if (state.model) assign(byId("about-model"), { textContent: about(state.model, currentBranch()) });
}

byId("model").addEventListener("change", (event) => openModel(event.target.value));
watch(draw);
