// Adding, changing and deleting regions.

import { announce, byId } from "./dom.js";
import { carried } from "./geometry.js";
import { state, update } from "./state.js";

let made = 0;

export const regionOf = (id) => state.regions.find((region) => region.id === id);

/** `box` is on the version `slot`. It is given for every version. */
const everywhere = (box, slot) =>
  state.versions.map((version) => carried(box, state.versions[slot], version));

function change(id, changes) {
  const regions = state.regions.map((each) => (each.id === id ? { ...each, ...changes } : each));
  update({ regions });
}

/** Rows of one name would make one region in the downloaded table. */
function freeName(name, id) {
  const taken = new Set(state.regions.filter((each) => each.id !== id).map((each) => each.name));
  let free = name;
  for (let number = 2; taken.has(free); number += 1) free = `${name} ${number}`;
  return free;
}

export const newRegion = (name, boxes) => ({ id: `r${(made += 1)}`, name, boxes });

export function addRegion(box, slot) {
  const region = newRegion(freeName("Region"), everywhere(box, slot));
  update({ regions: [...state.regions, region], chosen: region.id });
  announce(`Added ${region.name}.`);
  return region.id;
}

export function placeRegion(id, slot, box) {
  change(id, { boxes: state.together ? everywhere(box, slot) : regionOf(id).boxes.with(slot, box) });
}

export function renameRegion(id, text) {
  const name = text.trim().replace(/\s+/g, " ").normalize(); // As the table will spell it.
  change(id, { name: freeName(name || "Region", id) });
}

export function deleteRegion(id) {
  const { name } = regionOf(id);
  byId("add-region").focus({ preventScroll: true });
  update({ regions: state.regions.filter((region) => region.id !== id), chosen: null });
  announce(`Deleted ${name}.`);
}

/** Joining the versions again puts B's boxes where A's are. */
export function setTogether(together) {
  const joined = state.regions.map((each) => ({ ...each, boxes: everywhere(each.boxes[0], 0) }));
  update({ together, regions: together ? joined : state.regions });
}

export function focusName(id, options) {
  const input = document.querySelector(`tbody[data-region="${id}"] .name`);
  input.focus(options);
  input.select();
}

export const focusBox = (id) => document.querySelector(`.box[data-region="${id}"]`).focus();

/** A version as the API takes it. */
export function described(slot, name, nameOf = (region) => region.name) {
  const regions = state.regions.map((each) => ({ name: nameOf(each), ...each.boxes[slot] }));
  return { picture: state.versions[slot].id, name, regions };
}
