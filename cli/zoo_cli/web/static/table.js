// The regions' names and numbers.

import { assign, byId, childForEach, element } from "./dom.js";
import { figure } from "./figures.js";
import { between } from "./geometry.js";
import * as regions from "./regions.js";
import { currentBranch, LETTERS, state, update, viewingSeconds, watch } from "./state.js";

let drawnVersions = 0;

/** The columns' measures. A lone heatmap has no viewers to see a region, or to be first. */
function measures() {
  if (!currentBranch()?.scanpaths) return ["share", null, null];
  return ["share", "seen", viewingSeconds() ? "first_look" : "first_fixation"];
}

function nameInput(id) {
  const input = element("input", { type: "text", class: "name", maxlength: 80, "aria-label": "Region’s name" });
  input.addEventListener("focus", () => update({ chosen: id }));
  input.addEventListener("input", () => regions.renameRegion(id, input.value));
  input.addEventListener("blur", () => (input.value = regions.regionOf(id)?.name ?? ""));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing) regions.focusBox(id);
  });
  return input;
}

function numberCells() {
  const parts = () => ["number", "range"].map((kind) => element("span", { class: kind }));
  return [0, 1, 2].map(() => element("td", { class: "figure" }, ...parts()));
}

function newBody(id) {
  const remove = element("button", { type: "button", class: "quiet delete" }, "×");
  remove.addEventListener("click", () => regions.deleteRegion(id));
  const last = element("td", {}, remove);
  if (state.versions.length < 2) {
    const name = element("th", { scope: "row" }, nameInput(id));
    return element("tbody", {}, element("tr", { "data-image": "A" }, name, ...numberCells(), last));
  }
  const row = (label, attributes) =>
    element("tr", attributes, element("th", { scope: "row" }, label), ...numberCells(), element("td"));
  const titles = [...byId("table").tHead.rows[0].cells].slice(1, -1).map((cell) => cell.cloneNode(true));
  return element(
    "tbody",
    {},
    element("tr", {}, element("th", { scope: "rowgroup" }, nameInput(id)), ...titles, last),
    ...LETTERS.map((letter) => row(letter, { "data-image": letter })),
    row("B − A", { "data-image": "B", class: "change" }),
  );
}

function drawBody(body, region) {
  const input = body.querySelector(".name");
  if (input !== document.activeElement) assign(input, { value: region.name });
  assign(body.querySelector(".delete"), { ariaLabel: `Delete ${region.name}` });
  body.classList.toggle("chosen", region.id === state.chosen);
  for (const line of body.querySelectorAll("[data-image]")) {
    const row = state.rows.find(({ name, image }) => name === region.id && image === line.dataset.image);
    const cells = line.querySelectorAll(".figure");
    measures().forEach((measure, index) => {
      const shown = measure ? figure(row, measure, line.matches(".change")) : { number: "–", range: "" };
      assign(cells[index].firstChild, { textContent: shown.number });
      assign(cells[index].lastChild, { textContent: shown.range });
      cells[index].classList.toggle("clear", Boolean(shown.clear));
    });
  }
}

function note() {
  const seconds = viewingSeconds();
  const time = seconds ? `, for ${seconds.toFixed(1)} s` : "";
  return (
    `From ${state.setup.viewers.regions} simulated viewers${time}. ` +
    "The ranges show the simulation’s noise, not the model’s error."
  );
}

function draw() {
  const [table, any] = [byId("table"), state.regions.length > 0];
  if (drawnVersions !== state.versions.length) table.replaceChildren(table.tHead);
  drawnVersions = state.versions.length;
  for (const [body, region] of childForEach(table, state.regions, newBody)) drawBody(body, region);
  table.classList.toggle("stale", state.waiting !== null);
  table.hidden = byId("table-foot").hidden = !any;
  byId("no-regions").hidden = any;
  byId("together-field").hidden = !any || state.versions.length < 2;
  byId("together").checked = state.together;
  byId("add-region").disabled = !state.versions.length;
  byId("save-table").disabled = !state.rows.length;
  const first = measures().includes("first_fixation") ? "First fixation" : "First look";
  for (const title of table.querySelectorAll(".first")) assign(title, { textContent: first });
  if (any) assign(byId("table-note"), { textContent: note() });
}

/** In the middle of the first screen, and each a little apart from the last. */
function addInMiddle() {
  const [picture] = state.versions;
  const height = Math.min(picture.height, picture.width);
  const shift = 0.03 * (state.regions.length % 6);
  const at = (share) => ({ x: (share + shift) * picture.width, y: (share + shift) * height });
  regions.focusName(regions.addRegion(between(at(0.35), at(0.55), picture), 0));
}

byId("add-region").addEventListener("click", addInMiddle);
byId("together").addEventListener("change", ({ target }) => regions.setTogether(target.checked));
watch(draw);
