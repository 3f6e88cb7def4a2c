// Keeps the heatmaps and the numbers up to date, with one request at a time and the heatmaps first.

import { ask, Problem } from "./api.js";
import { VIEWPORTS } from "./controls.js";
import { announce, byId } from "./dom.js";
import { offerDownload, openModel } from "./models.js";
import { report } from "./notices.js";
import { described } from "./regions.js";
import { asked, LETTERS, state, update, watch } from "./state.js";

async function fetchViews({ pictures, ...query }, hurry) {
  const view = async (picture) => (await ask("/api/view", { ...query, picture, hurry })).json();
  const found = await Promise.all(pictures.map(view));
  return Object.fromEntries(pictures.map((picture, index) => [picture, found[index]]));
}

const isSketch = ({ viewers }) => viewers !== null && viewers < state.setup.viewers.heatmap;

// A heatmap of the first few viewers shows while the others are simulated.
const views = {
  name: "views",
  nothing: {},
  query: () => ({ ...asked(), pictures: state.versions.map(({ id }) => id) }),
  async fetch(query) {
    if (!query.viewport && state.versions.some(({ tall }) => tall)) {
      throw new Problem("tall", "This picture is too tall to be taken in at once. How is it seen?");
    }
    let found = await fetchViews(query, true);
    if (Object.values(found).some(isSketch) && !isStale(views)) {
      update({ views: found, waiting: "viewers" });
      found = await fetchViews(query, false);
    }
    announce(`The heatmap for ${query.task} is ready.`);
    return found;
  },
};

// Regions go by their ids, so that a new name needs no new numbers.
const rows = {
  name: "rows",
  nothing: [],
  query() {
    const viewed = state.regions.length && state.versions.every(({ id }) => id in state.views);
    const version = (_, slot) => described(slot, LETTERS[slot], ({ id }) => id);
    return viewed ? { ...asked(), versions: state.versions.map(version) } : null;
  },
  fetch: async (query) => (query ? (await (await ask("/api/table", query)).json()).regions : []),
};

const answered = new Map(); // The query that each was last asked, as text.
let answeredBy = null; // The model. One that was opened again is asked again.
let running = false;
let ownProblem = null;

const isStale = (result) => answered.get(result) !== JSON.stringify(result.query());

function again() {
  answered.clear();
  update();
}

function explainTask({ message }) {
  const words = state.task;
  const use = ({ name }) => ({ label: `Use ${name}`, run: () => openModel(name, { words }), primary: true });
  const others = state.setup.models.filter(({ name, answers }) => answers && name !== state.model.name);
  report([message, ...others.map(({ name, answers }) => `${answers}, use ${name}.`)].join(" "), [
    ...others.map(use),
    { label: "Predict anyway", run: () => update({ anyTask: true }) },
  ]);
}

function explain(problem) {
  const seenSo = ({ label, value }) => ({ label, run: () => update({ viewport: value }) });
  if (problem.code === "task") explainTask(problem);
  else if (problem.code === "tall") report(problem.message, VIEWPORTS.map(seenSo), true);
  else if (problem.code === "download") offerDownload(state.model.name, state.task);
  else report(problem.message, [{ label: "Try again", run: again }]);
  ownProblem = state.problem;
}

async function renew(result) {
  const query = result.query();
  answered.set(result, JSON.stringify(query));
  const solved = query && state.problem === ownProblem;
  update({ waiting: result.name, problem: solved ? null : state.problem });
  try {
    update({ [result.name]: await result.fetch(query) });
  } catch (problem) {
    if (isStale(result)) {
      answered.delete(result);
      return;
    }
    update({ [result.name]: result.nothing });
    explain(problem);
  }
}

async function refresh() {
  if (running || !state.model || !state.versions.length) return;
  if (answeredBy !== state.model) answered.clear();
  answeredBy = state.model;
  const stale = [views, rows].find(isStale);
  if (!stale && !state.waiting) return;
  if (stale) {
    running = true;
    await renew(stale);
    running = false;
  }
  update(stale ? {} : { waiting: null });
}

watch(refresh);
watch(() => {
  byId("main").dataset.state = state.waiting || state.opening || state.uploading ? "busy" : "idle";
});
