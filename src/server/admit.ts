/** Whether a caller may use a route, and on what. It needs no body, so none has been read yet. */

import { CordonError } from "../core/errors.ts";
import { matchAny } from "../core/wildcard.ts";
import { confinedTo, mayActOn, mayDecide, maySee } from "../runtime/daemon/access.ts";
import { noSuchWait, openWait } from "../runtime/decisions.ts";
import { parseGiven } from "../runtime/usage.ts";
import { noSuchRun } from "../store/run-row.ts";
import type { RunFilter } from "../store/runs.ts";
import type { Context, Route } from "./route.ts";

/** The caller is told that there is no such thing, and the record says that they were refused. */
export class Concealed extends CordonError {
  constructor({ code, message }: CordonError) {
    super(code, message);
  }
}

/** What `:id` stands for goes by the path, so no route can forget to check whose it is. */
const RUN = /^\w+ \/v1\/runs\/:id/;
const WAIT = /^\w+ \/v1\/(waits|approvals|questions|uncertain)\/:id/;

/** Resolves to `id` in full, which may have been cut short. */
export async function admit(key: string, { roles }: Route, context: Context, id?: string): Promise<string | undefined> {
  const { role, only = ["*"] } = context.caller;
  if (roles !== "anyone" && !roles.includes(role)) {
    throw new CordonError("forbidden", `The role ${role} may not ${key}.`);
  }
  if (!matchAny(only, key)) throw new CordonError("forbidden", `This credential is not for ${key}.`);
  if (RUN.test(key)) return runFor(context, id as string, key.startsWith("GET"));
  return WAIT.test(key) ? waitFor(context, id as string) : id;
}

export async function runFor({ caller, home }: Context, given: string, onlyLooks: boolean): Promise<string> {
  const id = await home.store.runs.expand(given, confinedTo(caller));
  const run = await home.store.runs.standing(id);
  if (!maySee(caller, run)) throw new Concealed(noSuchRun(given));
  if (onlyLooks || mayActOn(caller, run.principal)) return id;
  throw new CordonError("forbidden", `Only an operator, or whoever started ${id}, may do that.`);
}

/** Narrows a list of runs to those that `maySee` allows. */
export async function inSight({ caller, home }: Context): Promise<Pick<RunFilter, "principal" | "names">> {
  const principal = confinedTo(caller);
  if (principal === undefined) return {};
  if (caller.role !== "agent" || caller.run.includes("*")) return { principal };
  const names = await home.store.runs.names({ principal });
  return { principal, names: names.filter((name) => maySee(caller, { name, principal })) };
}

async function waitFor({ caller, home }: Context, given: string): Promise<string> {
  const { run, wait } = await openWait(home, await home.store.runs.expand(given, confinedTo(caller)));
  if (maySee(caller, run) || mayDecide(caller, wait, run)) return wait.id;
  throw new Concealed(noSuchWait(given));
}

export function parseInput({ input }: Route, given: object): never {
  return parseGiven(input, given) as never;
}
