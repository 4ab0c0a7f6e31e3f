/** The routes, called in this process. Whoever can open a home is its operator. */
import { CordonError } from "../core/errors.ts";
import { localUser } from "../runtime/environment.ts";
import { admit, parseInput } from "./admit.ts";
import type { Context, Route, Served } from "./route.ts";
import { type Api, ROUTES } from "./routes.ts";

export function localApi(given: Pick<Context, "home" | "project">): Api {
  const caller: Context["caller"] = { principal: localUser(), role: "operator", run: ["*"], via: "the command line" };
  const context: Context = { ...given, caller, routes: Object.keys(ROUTES) };
  return async (key, input) => {
    const route: Route = ROUTES[key];
    if (!route.isLocal) throw new CordonError("usage", "That is for a running server. Name it with --server URL.");
    const id = await admit(key, route, context, (input as { id?: string }).id);
    return route.handle(parseInput(route, { ...input, id }), context as Served) as never;
  };
}
