// Calls to the server. A failure is a `Problem`, whose message says what to do.

import { state } from "./state.js";

export class Problem extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

async function call(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Problem("offline", "The server does not answer. Start it again with zoo serve.");
  });
  if (response.ok) return response;
  const { code, error } = await response.json();
  throw new Problem(code, error);
}

export const get = (path) => call(path);

export const post = (path, query) =>
  call(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(query),
  });

export async function upload(blob) {
  return (await call("/api/pictures", { method: "POST", body: blob })).json();
}

/** As `post`. The server keeps only its latest pictures, so ours may have to be sent again. */
export async function ask(path, query) {
  try {
    return await post(path, query);
  } catch (problem) {
    if (problem.code !== "gone") throw problem;
    await Promise.all(state.versions.map(({ blob }) => upload(blob)));
    return post(path, query);
  }
}
