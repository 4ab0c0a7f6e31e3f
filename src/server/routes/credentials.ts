/** Tokens, which let others in, and the vault's secrets. No route gives either back. */
import { z } from "zod";
import { duration, name } from "../../config/values.ts";
import { PRINCIPAL, startsByDefault } from "../../core/caller.ts";
import { CordonError } from "../../core/errors.ts";
import { quoted } from "../../core/printable.ts";
import { matchWildcard } from "../../core/wildcard.ts";
import { MAX_SECRET_BYTES } from "../../secrets/forms.ts";
import { OPERATOR, type Routes, route } from "../route.ts";
import * as shape from "../shapes.ts";

const token = z.object({
  id: z.string(),
  ...shape.entitlement,
  created_at: z.iso.datetime(),
  expires_at: z.iso.datetime(),
  created_by: z.string(),
});

const patterns = z.array(z.string().min(1).max(200)).max(200);

export const CREDENTIALS = {
  "POST /v1/tokens": route({
    id: "createToken",
    summary: "Make a bearer token. It is given once, and only its hash is kept",
    roles: OPERATOR,
    body: {
      principal: z.string().regex(PRINCIPAL, "must be letters, digits and _ . @ : + | / = -, with no spaces."),
      role: shape.entitlement.role,
      run: patterns.optional().describe("What it may start: by default all, and for an approver nothing."),
      only: patterns.optional().describe("The routes that it is held to, such as `GET /metrics` or `GET *`."),
      expires: duration("366d").prefault("90d"),
    },
    status: 201,
    output: token.extend({ token: z.string() }),
    async handle({ principal, role, run = startsByDefault(role), only, expires }, { caller, home, routes }) {
      const stray = only?.find((pattern) => !routes.some((key) => matchWildcard(pattern, key)));
      if (stray !== undefined) {
        throw new CordonError("usage", `No route is like ${quoted(stray)}. Write it as "GET /metrics", or "GET *".`);
      }
      return home.store.tokens.create({ principal, role, run, only }, expires, caller.principal);
    },
  }),

  "GET /v1/tokens": route({
    id: "listTokens",
    summary: "List tokens",
    roles: OPERATOR,
    output: z.array(token),
    handle: (_input, { home }) => home.store.tokens.list(),
  }),

  "DELETE /v1/tokens/:id": route({
    id: "revokeToken",
    summary: "Revoke a token by its id, or all of a principal's by name",
    roles: OPERATOR,
    output: z.array(token),
    async handle({ id }, { caller, home: { store } }) {
      const revoked = await store.tokens.revoke(id, caller.principal);
      // Their sessions are worth nothing from now on, and must not be listed as if they were.
      for (const { id, principal } of revoked) {
        const all = await store.sessions.list(principal);
        const derived = all.filter(({ basis }) => basis.kind === "token" && basis.id === id);
        await store.sessions.end(derived, caller.principal);
      }
      return revoked;
    },
  }),

  "GET /v1/secrets": route({
    id: "listSecrets",
    summary: "List the names of the vault's secrets",
    roles: OPERATOR,
    output: z.array(z.object({ name: z.string(), set_at: z.iso.datetime() })),
    handle: async (_input, { home }) =>
      (await home.store.vault.list()).map(({ name, time }) => ({ name, set_at: new Date(time).toISOString() })),
  }),

  "PUT /v1/secrets/:id": route({
    id: "setSecret",
    summary: "Store a secret in the vault",
    roles: OPERATOR,
    body: { value: z.string().trim().min(1).max(MAX_SECRET_BYTES) },
    output: shape.nothing,
    async handle({ id, value }, { caller, home }) {
      const invalid = name.safeParse(id).error?.issues[0]?.message;
      if (invalid) throw new CordonError("usage", `That ${invalid}`);
      await home.store.vault.set(id, value, { type: "secret.set", name: id, by: caller.principal });
      return {};
    },
  }),

  "DELETE /v1/secrets/:id": route({
    id: "removeSecret",
    summary: "Remove a secret from the vault",
    roles: OPERATOR,
    output: shape.nothing,
    async handle({ id }, { caller, home }) {
      if (await home.store.vault.remove(id, { type: "secret.removed", name: id, by: caller.principal })) return {};
      throw new CordonError("not_found", `The vault has no secret "${id}". \`cordon secret list\` shows what it has.`);
    },
  }),
} satisfies Routes;
