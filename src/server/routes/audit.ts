/** Checking the chains, and taking evidence of them away. */
import { z } from "zod";
import type { ExportPage } from "../../runtime/audit/export.ts";
import type { Verification } from "../../store/verify.ts";
import { APPROVERS, EVERYONE, OPERATOR, PEOPLE, type Routes, route } from "../route.ts";
import * as shape from "../shapes.ts";

const statements = () => import("../../runtime/audit/statements.ts");

const signed = z.object({ jwt: z.string().describe("A verifiable credential, as application/vc+jwt.") });
const time = z.union([z.iso.datetime({ offset: true }), z.iso.date()], {
  error: "must be a date or a time with its zone, such as 2026-05-14 or 2026-05-14T09:00:00Z.",
});

/** Content has a route of its own, so that a token for shipping records can be kept from it. */
function exporting(id: string, summary: string, withContent: boolean) {
  return route({
    id,
    summary,
    roles: OPERATOR,
    query: {
      format: z.enum(["jsonl", "ocsf"]).default("jsonl"),
      cursor: z.string().max(100).optional().describe("That of the page, or of the export, before."),
      until: shape.number(z.int().min(0)).optional().describe("That of the page before."),
      since: time.optional().describe("Leaves out the records from before this."),
      limit: shape.number(z.int().min(1).max(1000)).default(1000).describe("A run's events are not split for it."),
    },
    output: shape.described<ExportPage<object>>("With `items`, `cursor`, `until`, `more` and `faults`."),
    async handle({ format, since, ...options }, { home: { store } }) {
      const { exportPage } = await import("../../runtime/audit/export.ts");
      const page = await exportPage(store.audit, { ...options, since: since ? Date.parse(since) : 0, withContent });
      if (format === "jsonl") return page;
      const [{ toOcsf }, { issuerOf }] = await Promise.all([import("../../runtime/audit/ocsf.ts"), statements()]);
      const { did } = issuerOf(store);
      return { ...page, items: page.items.map((record) => toOcsf(record, did)) };
    },
  });
}

export const AUDIT = {
  "GET /v1/audit/verify": route({
    id: "verifyAudit",
    summary: "Check that no event has been changed or removed",
    roles: APPROVERS,
    output: shape.described<Verification>("As `cordon audit verify --json` prints it."),
    handle: (_input, { home }) => home.store.verify(),
  }),

  "GET /v1/audit/records": exporting("exportAudit", "Get a page of audit records, with no content", false),
  "GET /v1/audit/content": exporting("exportContent", "Get a page of audit records, each with its whole event", true),

  "GET /v1/audit/issuer": route({
    id: "getIssuer",
    summary: "Get the did:key that signs this home's checkpoints and receipts",
    roles: EVERYONE,
    output: z.object({ issuer: z.string() }),
    handle: async (_input, { home }) => ({ issuer: (await statements()).issuerOf(home.store).did }),
  }),

  "POST /v1/audit/checkpoints": route({
    id: "createCheckpoint",
    summary: "Sign where every chain stands now",
    roles: OPERATOR,
    output: signed,
    handle: async (_input, { home }) => ({ jwt: await (await statements()).checkpointOf(home.store) }),
  }),

  "POST /v1/audit/hashes": route({
    id: "getHashes",
    summary: "Get the hashes that the home's chain has at these events, to hold checkpoints against",
    roles: APPROVERS,
    body: { seqs: z.array(z.int().min(0)).max(1000) },
    output: z.object({ hashes: z.array(z.string().nullable()) }),
    handle: async ({ seqs }, { home }) => ({ hashes: await home.store.audit.hashesAt(seqs) }),
  }),

  "GET /v1/runs/:id/receipt": route({
    id: "getReceipt",
    summary: "Get a signed receipt for a run that has ended",
    roles: PEOPLE,
    query: {
      content: shape.flag.default(false).describe("With its request, its output and the arguments of its acts."),
    },
    output: signed,
    handle: async ({ id, content }, { home }) => ({
      jwt: await (await statements()).receiptOf(home.store, id, content),
    }),
  }),
} satisfies Routes;
