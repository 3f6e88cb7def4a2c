// All that the page shows. Modules change it with `update`, and redraw from it in `watch`.

export const state = {
  setup: null, // As /api/setup gives it.
  model: null, // As /api/model gives it.
  opening: null, // The name of a model that is on its way.
  branch: null,
  task: null,
  typed: false, // Whether the task is in the user's own words.
  anyTask: false,
  seconds: null,
  viewport: null,

  versions: [], // One or two of { id, width, height, tall, name, blob, example }.
  comparing: false, // Whether version B has a place, filled or not.
  uploading: 0,
  regions: [], // { id, name, boxes }, with a box for each version.
  together: true,
  chosen: null, // A region's id.

  show: "heatmap",
  opacity: 1,

  views: {}, // By picture's id, as /api/view gives them.
  rows: [], // As /api/table gives them.
  waiting: null, // For "views", the rest of their "viewers", or "rows".
  problem: null, // { message, actions: [{ label, run, primary }], calm }
};

const watchers = [];

export function watch(redraw) {
  watchers.push(redraw);
}

export function update(changes = {}) {
  Object.assign(state, changes);
  for (const redraw of watchers) redraw();
}

export const currentBranch = () => state.model?.branches.find(({ name }) => name === state.branch);

export const listed = (name) => state.setup.models.find((model) => model.name === name);

/** The viewing time, or null from a branch that has no durations. */
export function viewingSeconds() {
  const branch = currentBranch();
  return branch?.seconds ? Math.min(state.seconds ?? branch.seconds, branch.longest) : null;
}

/** What every prediction's request begins with. */
export function asked() {
  const { model, branch, task, anyTask, viewport } = state;
  return { model: model.name, branch, task, any_task: anyTask, seconds: viewingSeconds(), viewport };
}

export const LETTERS = ["A", "B"];
