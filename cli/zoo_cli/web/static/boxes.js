// Regions on a picture: drawn, moved and resized by pointer or keyboard.

import { announce, assign, childForEach, element } from "./dom.js";
import { between, moved, resized } from "./geometry.js";
import { addRegion, deleteRegion, focusName, placeRegion, regionOf } from "./regions.js";
import { state, update } from "./state.js";

const CORNERS = ["top left", "top right", "bottom left", "bottom right"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP = 0.01; // Of the picture's width, for a key press.
const LEAST_DRAG = 6; // Screen pixels. Less is a click.
const TAG_ROOM = 24; // Screen pixels.

function pointOf(event, layer, picture) {
  const { left, top, width, height } = layer.getBoundingClientRect();
  const x = ((event.clientX - left) / width) * picture.width;
  return { x, y: ((event.clientY - top) / height) * picture.height };
}

/** What a drag that begins on `target` does: the region's box for each place of the pointer. */
function gesture(target, box, start, picture) {
  if (!box) return (point) => between(start, point, picture);
  if (!target.matches(".corner")) {
    return (point) => moved(box, point.x - start.x, point.y - start.y, picture);
  }
  const x = target.matches(".left") ? box.x + box.width : box.x;
  const y = target.matches(".top") ? box.y + box.height : box.y;
  return (point) => between({ x, y }, point, picture);
}

function drag(down, layer, slot) {
  if (down.button !== 0) return;
  const picture = state.versions[slot];
  const grabbed = down.target.closest(".box")?.dataset.region;
  const start = pointOf(down, layer, picture);
  const boxAt = gesture(down.target, regionOf(grabbed)?.boxes[slot], start, picture);
  const listening = new AbortController();
  const on = (type, handle) => layer.addEventListener(type, handle, { signal: listening.signal });
  let id = grabbed;

  update({ chosen: grabbed ?? null });
  layer.setPointerCapture(down.pointerId);
  on("pointermove", (event) => {
    const box = boxAt(pointOf(event, layer, picture));
    const distance = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY);
    if (regionOf(id)) placeRegion(id, slot, box);
    else if (!id && distance >= LEAST_DRAG) id = addRegion(box, slot);
  });
  on("lostpointercapture", () => {
    listening.abort();
    if (!grabbed && regionOf(id)) focusName(id, { preventScroll: true });
  });
}

function press(event, id, slot) {
  const picture = state.versions[slot];
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key in ARROWS) {
    const [across, down] = ARROWS[event.key].map((way) => way * Math.ceil(STEP * picture.width));
    const box = (event.shiftKey ? resized : moved)(regionOf(id).boxes[slot], across, down, picture);
    placeRegion(id, slot, box);
    announce(`${box.width} by ${box.height} pixels, at ${box.x}, ${box.y}.`);
    event.currentTarget.scrollIntoView({ block: "nearest" });
  } else if (event.key === "Delete" || event.key === "Backspace") deleteRegion(id);
  else if (event.key === "Enter") focusName(id);
  else return;
  event.preventDefault();
}

function newBox(id, slot) {
  const node = element(
    "div",
    {
      class: "box",
      tabindex: 0,
      role: "application",
      "aria-roledescription": "region",
      "aria-describedby": "region-keys",
    },
    element("span", { class: "tag" }),
    ...CORNERS.map((corner) => element("span", { class: `corner ${corner}` })),
  );
  node.addEventListener("keydown", (event) => press(event, id, slot));
  node.addEventListener("focus", () => update({ chosen: id }));
  return node;
}

export function listenForBoxes(layer, slot) {
  layer.addEventListener("pointerdown", (event) => drag(event, layer, slot));
}

export function drawBoxes(layer, slot) {
  const picture = state.versions[slot];
  const room = (TAG_ROOM * picture.height) / layer.clientHeight;
  const percent = (pixels, side) => `${(100 * pixels) / picture[side]}%`;
  for (const [node, region] of childForEach(layer, state.regions, (id) => newBox(id, slot))) {
    const { x, y, width, height } = region.boxes[slot];
    Object.assign(node.style, {
      left: percent(x, "width"),
      top: percent(y, "height"),
      width: percent(width, "width"),
      height: percent(height, "height"),
    });
    node.classList.toggle("chosen", region.id === state.chosen);
    node.classList.toggle("high", y < room);
    node.classList.toggle("low", y + height > picture.height - room);
    assign(node, { ariaLabel: region.name });
    assign(node.querySelector(".tag"), { textContent: region.name });
  }
}
