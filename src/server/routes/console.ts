/** The web console. Each of its pages is the same document, which then asks the API for what to show. */
import { PAGE } from "../bundle.ts";
import { HTML } from "../identity/pages.ts";
import { signInFirst } from "../identity/sessions.ts";
import { openRoute, PEOPLE, type Route, type Routes, servedRoute } from "../route.ts";

function page(id: string, what: string): Route<unknown, Response> {
  return openRoute({
    id,
    summary: `Open the console at ${what}, after signing in`,
    roles: "anyone",
    output: HTML,
    maxBody: 0,
    async handle(_input, context) {
      const proof = await signInFirst(context);
      return proof instanceof Response ? proof : context.site.bundle.serve(PAGE, context.request);
    },
  });
}

export const CONSOLE = {
  "GET /": page("openInbox", "the inbox"),
  "GET /approvals/:id": page("openWait", "one thing that waits"),
  "GET /runs": page("openRuns", "the list of runs"),
  "GET /runs/:id": page("openRun", "a run"),
  "GET /launch": page("openCatalog", "the agents and workflows"),
  "GET /launch/:id": page("openEntry", "an agent or a workflow"),
  "GET /editor": page("openEditor", "the editor"),
  "GET /editor/:id": page("openWorkflow", "a workflow to edit"),
  "GET /score": page("openScore", "the score"),
  "GET /settings": page("openSettings", "the settings"),

  "GET /assets/:id": servedRoute({
    id: "getAsset",
    summary: "Get one of the console's files",
    roles: PEOPLE,
    output: "application/octet-stream",
    handle: ({ id }, { site, request }) => site.bundle.serve(id, request),
  }),
} satisfies Routes;
