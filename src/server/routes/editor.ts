/** Reading, trying and saving one workflow. Nothing else in a configuration can be changed over the API. */
import { z } from "zod";
import { displayPath } from "../../config/load.ts";
import { MIB } from "../../config/text-file.ts";
import type { Draft } from "../../runtime/editor/draft.ts";
import type { Palette } from "../../runtime/editor/palette.ts";
import { OPERATOR, type Routes, servedRoute } from "../route.ts";
import * as shape from "../shapes.ts";

const drafts = () => import("../../runtime/editor/draft.ts");
const text = z.string().max(MIB).describe("The workflow, as YAML.");

export const EDITOR = {
  "GET /v1/palette": servedRoute({
    id: "getPalette",
    summary: "Get all that a workflow can be made of",
    roles: OPERATOR,
    output: shape.described<Palette>("The `schema` of a workflow, and the `tools`, `agents` and `workflows`."),
    handle: async (_input, { daemon }) => (await import("../../runtime/editor/palette.ts")).paletteOf(daemon.project),
  }),

  "GET /v1/workflows/:id": servedRoute({
    id: "getWorkflow",
    summary: "Get a workflow as it is written, with its comments. One that does not exist yet is empty",
    roles: OPERATOR,
    output: z.object({
      file: z.string(),
      text,
      pack: z.string().optional().describe("The pack that it is from. It cannot be saved then."),
    }),
    async handle({ id }, { daemon: { project } }) {
      const { path, passage, pack } = (await drafts()).sourceOf(project.loaded, id);
      return { file: displayPath(path, project.options.cwd), text: passage.text, pack };
    },
  }),

  "POST /v1/workflows/:id/draft": servedRoute({
    id: "tryWorkflow",
    summary: "Check a draft of a workflow, and get what saving it would change",
    roles: OPERATOR,
    body: { text },
    output: shape.described<Draft>("The check's `report`, the `places` of its problems, the `diff` and its `digest`."),
    handle: async ({ id, text }, { daemon }) => (await drafts()).tryDraft(daemon.project, id, text),
  }),

  "PUT /v1/workflows/:id": servedRoute({
    id: "saveWorkflow",
    summary: "Save a draft, and reload",
    roles: OPERATOR,
    body: { text, digest: z.string().describe("That of the draft whose diff you have seen.") },
    output: shape.nothing,
    async handle({ id, text, digest }, { daemon, caller }) {
      await (await import("../../runtime/editor/save.ts")).saveWorkflow(daemon, id, text, digest, caller.principal);
      return {};
    },
  }),
} satisfies Routes;
