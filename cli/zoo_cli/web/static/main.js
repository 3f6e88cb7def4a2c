// Starts the page: the first model, and the example picture.

import { get } from "./api.js";
import { openModel } from "./models.js";
import { report } from "./notices.js";
import { openExample } from "./pictures.js";
import { drawLegend } from "./stage.js";
import { update } from "./state.js";
import "./results.js";
import "./table.js";

try {
  const setup = await (await get("/api/setup")).json();
  drawLegend(setup.heat_colours);
  update({ setup, opening: setup.models[0].name });
  openModel(setup.models[0].name);
  openExample(0);
} catch (problem) {
  report(problem.message, [{ label: "Try again", run: () => location.reload() }]);
}
