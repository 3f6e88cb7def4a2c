// The versions' pictures, with their heatmaps and captions.

import { drawBoxes, listenForBoxes } from "./boxes.js";
import { assign, byId } from "./dom.js";
import { savePicture } from "./downloads.js";
import { choose } from "./intake.js";
import { closeVersion, openExample } from "./pictures.js";
import { drawPaths } from "./player.js";
import { currentBranch, LETTERS, state, update, watch } from "./state.js";

function newFigure(letter, slot) {
  const figure = byId("version-template").content.firstElementChild.cloneNode(true);
  const on = (name, handle) => figure.querySelector(name).addEventListener("click", handle);
  figure.id = `version-${letter.toLowerCase()}`;
  figure.querySelector(".letter").textContent = letter;
  listenForBoxes(figure.querySelector(".boxes"), slot);
  on(".replace", () => choose(slot));
  on(".choose", () => choose(slot));
  on(".example", () => openExample(slot));
  on(".save", () => savePicture(slot));
  on(".remove", () => {
    closeVersion(slot);
    byId("compare").focus({ preventScroll: true });
  });
  return byId("versions").appendChild(figure);
}

const figures = LETTERS.map(newFigure);

function noteOn(view) {
  if (view?.present == null) return "";
  return view.note ?? `The chance that it is there: ${Math.round(100 * view.present)}%.`;
}

function drawCaption(part, version, view) {
  const { comparing } = state;
  const size = version && !comparing ? `${version.width} × ${version.height}` : "";
  assign(part(".letter"), { hidden: !comparing });
  assign(part(".file"), { textContent: version?.name ?? "" });
  assign(part(".size"), { textContent: size });
  assign(part(".replace"), { hidden: !comparing || !version });
  assign(part(".remove"), { hidden: !comparing || (version && state.versions.length < 2) });
  assign(part(".save"), { hidden: !version, disabled: !view });
  assign(part(".note"), { hidden: !noteOn(view), textContent: noteOn(view) });
}

function drawFigure(figure, slot) {
  const part = (name) => figure.querySelector(name);
  const version = state.versions[slot];
  const view = state.views[version?.id];
  figure.hidden = slot > 0 && !state.comparing;
  drawCaption(part, version, view);
  part(".canvas").hidden = !version;
  part(".vacant").hidden = Boolean(version) || slot === 0;
  part(".example").hidden = !state.versions[0]?.example;
  const scrolled = state.viewport && state.viewport !== "whole";
  figure.classList.toggle("scrolls", Boolean(version && (version.tall || scrolled)));
  if (!version) return;

  figure.style.setProperty("--aspect", version.width / version.height);
  figure.style.setProperty("--natural-width", `${version.width}px`);
  assign(part(".photo"), { src: `${location.origin}/api/pictures/${version.id}`, alt: version.name });
  const paths = state.show === "scanpaths" && view?.scanpaths.length ? view : null;
  assign(part(".heat"), view && !paths ? { hidden: false, src: view.heatmap } : { hidden: true });
  drawPaths(part(".paths"), version, paths);
  drawBoxes(part(".boxes"), slot);
}

function limitsOf(branch) {
  if (!branch || branch.seconds) return "";
  return branch.scanpaths
    ? "For this task the model knows the order of looks, but not how long they last. So there is " +
        "no viewing time, scanpaths play at an even pace, and the first look is counted in fixations."
    : "For this task the model gives one heatmap, with no order and no time. So there are no " +
        "scanpaths and no viewing time, and a region has only its share.";
}

function draw() {
  const untrained = state.anyTask ? "The model never learned such a task, so this may mean nothing. " : "";
  const limits = untrained + limitsOf(currentBranch());
  byId("work").classList.toggle("compared", state.versions.length > 1);
  figures.forEach(drawFigure);
  byId("versions").style.setProperty("--opacity", state.opacity);
  byId("versions").classList.toggle("stale", state.waiting === "views" || state.uploading > 0);
  assign(byId("opacity"), { value: String(Math.round(100 * state.opacity)) });
  assign(byId("compare"), { disabled: state.comparing || !state.versions.length });
  assign(byId("limits"), { hidden: !limits, textContent: limits });
}

export function drawLegend(colours) {
  const stops = colours.map(([at, [red, green, blue]]) => `rgb(${red} ${green} ${blue}) ${100 * at}%`);
  byId("ramp").style.background = `linear-gradient(to right, ${stops.join()})`;
}

byId("opacity").addEventListener("input", ({ target }) => update({ opacity: target.value / 100 }));
byId("compare").addEventListener("click", () => {
  update({ comparing: true });
  figures[1].querySelector(".choose").focus();
});
watch(draw);
