// The three ways in for a picture: chosen, pasted or dropped.

import { byId } from "./dom.js";
import { report } from "./notices.js";
import { openFiles } from "./pictures.js";
import { state } from "./state.js";

const zones = [...byId("drop").children];
let choosingFor = 0;

/** An empty place for version B takes the next picture. */
const nextSlot = () => (state.comparing && state.versions.length === 1 ? 1 : 0);

export function choose(slot) {
  choosingFor = slot;
  byId("file").click();
}

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

byId("open").addEventListener("click", () => choose(0));
byId("file").addEventListener("change", ({ target }) => {
  openFiles([...target.files], choosingFor);
  target.value = ""; // The same file may be chosen again, once it has been edited.
});

document.addEventListener("paste", (event) => {
  const files = [...event.clipboardData.files];
  if (files.length) {
    event.preventDefault();
    openFiles(files, nextSlot());
  } else if (!event.target.matches?.("input[type=text]")) {
    report("The clipboard holds no picture. Copy one as an image, and paste again.");
  }
});

document.addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  byId("drop").hidden = false;
  byId("drop").classList.toggle("comparing", state.comparing);
  for (const zone of zones) zone.classList.toggle("over", zone === event.target);
});

byId("drop").addEventListener("dragleave", (event) => {
  if (!byId("drop").contains(event.relatedTarget)) byId("drop").hidden = true;
});

document.addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  byId("drop").hidden = true;
  openFiles([...event.dataTransfer.files], Number(event.target.dataset.slot ?? nextSlot()));
});
