// Opening and closing versions A and B.

import { get, Problem, upload } from "./api.js";
import { announce } from "./dom.js";
import { carried } from "./geometry.js";
import { report } from "./notices.js";
import { newRegion } from "./regions.js";
import { state, update } from "./state.js";

const EXAMPLES = ["example-a.png", "example-b.png"];
const EXAMPLE_REGIONS = {
  Logo: { x: 76, y: 30, width: 244, height: 82 },
  Headline: { x: 76, y: 236, width: 584, height: 204 },
  Button: { x: 76, y: 566, width: 310, height: 98 },
  Boat: { x: 846, y: 306, width: 304, height: 390 },
};
let queue = Promise.resolve();

async function sent(file) {
  const most = state.setup.most_upload;
  if (file.size > most) {
    throw new Problem("size", `It is over the limit of ${most / 1e6} MB. Export a smaller one.`);
  }
  // A copy, because the file may change on disk before it has to be sent again.
  const content = await file.arrayBuffer().catch(() => {
    throw new Problem("input", "It cannot be read. Choose a picture’s file, not a folder.");
  });
  const blob = new Blob([content]);
  return { ...(await upload(blob)), name: file.name, blob };
}

/** A viewport would cut any picture, so it lasts only while one of them may be a long page. */
const viewportFor = (versions) =>
  versions.some(({ width, height }) => height > width) ? state.viewport : null;

function regionsWith(version, slot) {
  const old = state.versions;
  if (slot === 0 && version.example) {
    return Object.entries(EXAMPLE_REGIONS).map(([name, box]) => newRegion(name, [box]));
  }
  if (slot === 0 && old[0]?.example) return [];
  const from = old[slot] && !state.together ? slot : 0;
  return state.regions.map((region) => {
    const boxes = region.boxes.toSpliced(slot, 1, carried(region.boxes[from], old[from], version));
    return { ...region, boxes };
  });
}

/** Regions outlast a picture, so that a design can be tried again and again. The example's go. */
function place(version, wanted) {
  const slot = Math.min(wanted, state.versions.length);
  const leavesExample = slot === 0 && state.versions[1]?.example;
  const versions = leavesExample ? [version] : state.versions.toSpliced(slot, 1, version);
  update({
    versions,
    regions: regionsWith(version, slot),
    comparing: versions.length > 1 || (state.comparing && !leavesExample),
    viewport: slot > 0 || version.width === state.versions[0]?.width ? viewportFor(versions) : null,
    rows: [],
  });
  announce(`Opened ${version.name}.`);
}

/** In turn, so that the picture that was given last is the one that stays. */
function open(name, read, slot, example = false) {
  update({ uploading: state.uploading + 1, problem: null });
  queue = queue
    .then(async () => place({ ...(await sent(await read())), example }, slot))
    .catch((problem) => report(`${name} was not opened. ${problem.message}`))
    .finally(() => update({ uploading: state.uploading - 1 }));
}

/** Two files become both versions. */
export function openFiles(files, slot) {
  if (files.length > 2) report("Give one picture, or two to compare. For more, use zoo predict.");
  else files.forEach((file, index) => open(file.name, () => file, files.length > 1 ? index : slot));
}

export function openExample(slot) {
  const name = EXAMPLES[slot];
  open(name, async () => new File([await (await get(name)).blob()], name), slot, true);
}

export function closeVersion(slot) {
  const versions = state.versions.toSpliced(slot, 1);
  const regions = state.regions.map((each) => ({ ...each, boxes: each.boxes.toSpliced(slot, 1) }));
  const viewport = viewportFor(versions);
  const rows = slot === 0 ? [] : state.rows;
  update({ versions, regions, viewport, rows, comparing: false, together: true });
}
