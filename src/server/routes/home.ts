/** Looking after the home and the server as a whole. */
import { z } from "zod";
import type { Finding } from "../../runtime/doctor/finding.ts";
import type { GcReport } from "../../runtime/gc.ts";
import type { Report } from "../../workflow/check/report.ts";
import { EVERYONE, OPERATOR, type Routes, route, servedRoute } from "../route.ts";
import * as shape from "../shapes.ts";

export const HOME = {
  "GET /v1/stop": route({
    id: "getStop",
    summary: "Say whether every run in the home is halted",
    roles: EVERYONE,
    output: z.object({ stopped: z.boolean() }),
    handle: async (_input, { home }) => ({ stopped: await home.store.isStopped() }),
  }),

  "PUT /v1/stop": route({
    id: "setStop",
    summary: "Halt every run in the home, or let them start and resume again",
    roles: OPERATOR,
    body: { stopped: z.boolean() },
    output: z.object({ stopped: z.boolean() }),
    async handle({ stopped }, { caller, home }) {
      await home.store.setStopped(stopped, caller.principal);
      return { stopped };
    },
  }),

  "POST /v1/reload": servedRoute({
    id: "reload",
    summary: "Read the configuration again, and put it in force if it is good",
    roles: OPERATOR,
    output: shape.nothing,
    handle: (_input, { caller, daemon }) => daemon.reload(caller.principal).then(() => ({})),
  }),

  "GET /v1/check": servedRoute({
    id: "check",
    summary: "Get what the static check says of the configuration in force",
    roles: OPERATOR,
    query: { name: z.string().optional(), untrusted: shape.texts.optional() },
    output: shape.described<Report>("As `cordon check --json` prints it."),
    handle: async ({ name, untrusted }, { daemon }) =>
      (await import("../../runtime/check.ts")).checkProject(daemon.project, name, untrusted),
  }),

  "GET /v1/locks": servedRoute({
    id: "checkLocks",
    summary: "Ask each MCP server, and read each skill and coder, to see whether it is as it was locked",
    roles: OPERATOR,
    output: z.array(shape.described<Finding>("Its `name`, `status` and `detail`, as `cordon doctor --json` has them.")),
    handle: async (_input, { daemon }) => (await import("../../runtime/doctor/locks.ts")).lockFindings(daemon.project),
  }),

  "POST /v1/gc": route({
    id: "gc",
    summary: "Erase the runs that are past their retention, or one run now",
    roles: OPERATOR,
    body: { run: z.string().optional(), older_than: z.string().optional(), dry_run: z.boolean().optional() },
    output: shape.described<GcReport>("As `cordon gc --json` prints it."),
    async handle({ run: given, older_than: olderThan, dry_run: dryRun }, { caller, home, project }) {
      const { gc } = await import("../../runtime/gc.ts");
      const run = given && (await home.store.runs.expand(given));
      return gc(home, { run, olderThan, dryRun, principal: caller.principal }, async () => {
        const { config, loaded } = await project();
        return { config: loaded.path, ms: config.retention };
      });
    },
  }),
} satisfies Routes;
