// Elements are made here, so that text is only ever set as text.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const element = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Sets only the properties that differ, so that a picture is not loaded again. */
export function assign(node, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (node[name] !== value) node[name] = value;
  }
}

/** Keeps a child of `parent` for each region, so that focus and drags outlast a redraw. */
export function childForEach(parent, regions, make) {
  const find = (id) => parent.querySelector(`:scope > [data-region="${id}"]`);
  for (const child of parent.querySelectorAll(":scope > [data-region]")) {
    if (!regions.some(({ id }) => id === child.dataset.region)) child.remove();
  }
  return regions.map((region) => {
    const child = find(region.id) ?? parent.appendChild(make(region.id));
    child.dataset.region = region.id;
    return [child, region];
  });
}

/** For screen readers. */
export function announce(text) {
  byId("status").textContent = text;
}
