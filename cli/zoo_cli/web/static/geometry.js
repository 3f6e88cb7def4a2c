// Boxes are { x, y, width, height } in whole pixels of their picture, and lie on it.

const clamp = (value, low, high) => Math.min(Math.max(Math.round(value), low), high);

/** The box that has these two points as opposite corners. */
export function between(first, second, picture) {
  const [left, right] = [first.x, second.x].sort((a, b) => a - b);
  const [top, bottom] = [first.y, second.y].sort((a, b) => a - b);
  const x = clamp(left, 0, picture.width - 1);
  const y = clamp(top, 0, picture.height - 1);
  const width = clamp(right, x + 1, picture.width) - x;
  const height = clamp(bottom, y + 1, picture.height) - y;
  return { x, y, width, height };
}

export function moved(box, across, down, picture) {
  const x = clamp(box.x + across, 0, picture.width - box.width);
  const y = clamp(box.y + down, 0, picture.height - box.height);
  return { ...box, x, y };
}

export function resized(box, across, down, picture) {
  const width = clamp(box.width + across, 1, picture.width - box.x);
  const height = clamp(box.height + down, 1, picture.height - box.y);
  return { ...box, width, height };
}

/** The same place on another picture. Widths give the scale, as a page may just be longer. */
export function carried(box, from, to) {
  const scale = to.width / from.width;
  const width = clamp(box.width * scale, 1, to.width);
  const height = clamp(box.height * scale, 1, to.height);
  return moved({ x: 0, y: 0, width, height }, box.x * scale, box.y * scale, to);
}
