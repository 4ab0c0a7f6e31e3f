// A cluster on this machine: PostgreSQL, a server that drives no run, and workers.
import { latency } from "./latency.js";
import { limits } from "./limits.js";
import { startModel } from "./model.js";
import { withPostgres } from "./rig.js";
import { scaling } from "./scaling.js";
import { steps } from "./steps.js";

const model = await startModel();
await withPostgres(async (postgres) => {
  console.log(`PostgreSQL ${(await postgres.query("SHOW server_version"))[0].server_version}`);
  for (const measure of [latency, steps, scaling, limits]) await measure(postgres, model);
}).finally(model.close);
