/** Cordon's own rating of the configuration in force. Only the POST does any work. */
import { z } from "zod";
import type { Block } from "../../assess/score/outline.ts";
import type { Report } from "../../assess/score/report.ts";
import { CordonError } from "../../core/errors.ts";
import { OPERATOR, type Routes, servedRoute } from "../route.ts";
import type { Scoring } from "../scorer.ts";
import * as shape from "../shapes.ts";
import { download } from "./outcomes.ts";

const output = z.object({
  drilling: z.string().optional().describe("What is being drilled, while an assessment is under way."),
  failure: z.string().optional().describe("Why the latest assessment gave no report."),
  report: shape.described<Report>("The latest since a reload, as `cordon score --json` prints it.").optional(),
  outline: z.array(shape.described<Block>("A part of the report as it is read. No text in it is markup.")).optional(),
});

async function outlined(report: Report): Promise<Block[]> {
  return (await import("../../assess/score/sections.ts")).outlineOf([report]);
}

async function shown(scoring: Scoring): Promise<z.output<typeof output>> {
  return { ...scoring, outline: scoring.report && (await outlined(scoring.report)) };
}

export const SCORE = {
  "POST /v1/score": servedRoute({
    id: "startScore",
    summary: "Start to assess the configuration in force, which runs a drill; or join the assessment under way",
    roles: OPERATOR,
    body: {},
    status: 202,
    output,
    handle(_input, { site: { scorer } }) {
      scorer.start();
      return shown(scorer.scoring);
    },
  }),

  "GET /v1/score": servedRoute({
    id: "getScore",
    summary: "Get the latest score of the configuration in force, and how far an assessment has come",
    roles: OPERATOR,
    output,
    handle: (_input, { site }) => shown(site.scorer.scoring),
  }),

  "GET /v1/score/page": servedRoute({
    id: "getScorePage",
    summary: "Download the latest score, as one HTML page that runs nothing and fetches nothing",
    roles: OPERATOR,
    output: "application/octet-stream",
    async handle(_input, { site }) {
      const { report } = site.scorer.scoring;
      if (!report) throw new CordonError("not_found", "This configuration has no score yet. POST /v1/score makes one.");
      const { toHtml } = await import("../../assess/score/html.ts");
      return download(Buffer.from(toHtml(await outlined(report))));
    },
  }),
} satisfies Routes;
