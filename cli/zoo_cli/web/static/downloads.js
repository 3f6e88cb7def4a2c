// Saving the picture, the regions and the table. The server writes them, as the commands would.

import { ask } from "./api.js";
import { announce, byId, element } from "./dom.js";
import { report } from "./notices.js";
import { described } from "./regions.js";
import { asked, currentBranch, LETTERS, state } from "./state.js";

const KEPT_MS = 60_000; // A browser may read the file only once its user has picked a folder.

async function save(path, query, name) {
  try {
    const href = URL.createObjectURL(await (await ask(path, query)).blob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
    announce(`Downloaded ${name}.`);
  } catch (problem) {
    report(`${name} was not downloaded. ${problem.message}`);
  }
}

/** The files' own names, unless they are the same, as pasted pictures' are. */
function versions() {
  const [first, second] = state.versions;
  const alike = first.name === second?.name;
  return state.versions.map(({ name }, slot) => described(slot, alike ? `${LETTERS[slot]}-${name}` : name));
}

export function savePicture(slot) {
  const version = versions()[slot];
  const show = currentBranch().scanpaths ? state.show : "heatmap";
  const name = `${version.name.replace(/\.\w+$/, "")}.${show}.png`;
  save("/api/view.png", { ...asked(), version, show, opacity: state.opacity }, name);
}

byId("save-table").addEventListener("click", () =>
  save("/api/table.csv", { ...asked(), versions: versions() }, "attention.csv"),
);
byId("save-regions").addEventListener("click", () =>
  save("/api/regions.csv", { versions: versions() }, "regions.csv"),
);
