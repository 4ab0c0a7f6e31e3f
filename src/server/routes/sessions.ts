/** Sign-ins: everyone has their own to see and end, and an operator everyone's. */
import { z } from "zod";
import type { Caller } from "../../core/caller.ts";
import { CordonError } from "../../core/errors.ts";
import { quoted } from "../../core/printable.ts";
import type { Session } from "../../store/sessions.ts";
import { SIGN_IN_PATH } from "../identity/pages.ts";
import { EVERYONE, OPERATOR, type Routes, route } from "../route.ts";

const LINK_MS = 5 * 60_000;

const session = z.object({
  id: z.string(),
  kind: z.enum(["browser", "device", "link"]),
  principal: z.string(),
  via: z.string().describe("What it came from."),
  created_at: z.iso.datetime(),
  expires_at: z.iso.datetime().describe("At the latest."),
});

function shown({ id, kind, principal, from, since, until }: Session): z.output<typeof session> {
  const created_at = new Date(since).toISOString();
  const expires_at = new Date(until).toISOString();
  return { id, kind, principal, via: from, created_at, expires_at };
}

function whose({ role, principal }: Caller): string | undefined {
  return role === "operator" ? undefined : principal;
}

export const SESSIONS = {
  "POST /v1/sessions/link": route({
    id: "createSignInLink",
    summary: "Make a link that signs one browser in as you, within five minutes",
    roles: OPERATOR,
    status: 201,
    output: z.object({ path: z.string(), expires_at: z.iso.datetime() }),
    async handle(_input, { caller: { via, ...entitlement }, proof, home }) {
      const { basis, until } = proof ?? { basis: { kind: "local", entitlement } as const, until: Infinity };
      const link = await home.store.sessions.create({
        kind: "link",
        principal: entitlement.principal,
        basis,
        from: via,
        until: Math.min(until, Date.now() + LINK_MS),
      });
      return { path: `${SIGN_IN_PATH}?link=${link.secret}`, expires_at: shown(link).expires_at };
    },
  }),

  "GET /v1/sessions": route({
    id: "listSessions",
    summary: "List sessions, newest first",
    roles: EVERYONE,
    output: z.array(session),
    handle: async (_input, { caller, home }) => (await home.store.sessions.list(whose(caller))).map(shown),
  }),

  "DELETE /v1/sessions/:id": route({
    id: "revokeSession",
    summary: "End a session by its id, or all of a principal's by name, with all that came from them",
    roles: EVERYONE,
    output: z.array(session),
    async handle({ id }, { caller, home }) {
      const { sessions } = home.store;
      const named = (await sessions.list(whose(caller))).filter((each) => [each.id, each.principal].includes(id));
      const subject = (whose(caller) ?? id) === id && (await sessions.subjects.take(sessions.subjectName(id)));
      if (named.length > 0 || subject) return (await sessions.end(named, caller.principal)).map(shown);
      throw new CordonError("not_found", `There is no session of ${quoted(id)}. \`cordon session list\` shows them.`);
    },
  }),
} satisfies Routes;
