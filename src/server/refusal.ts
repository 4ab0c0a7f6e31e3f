import type { Caller } from "../core/caller.ts";
import { messageOf, Outage } from "../core/errors.ts";
import { Concealed } from "./admit.ts";
import { statusOf } from "./problem.ts";
import type { Site } from "./site.ts";

/** Records or logs the error that a request met, and resolves to what its caller may be told. */
export async function refusal(
  { site, caller, address }: { site: Site; caller: Caller | undefined; address: string },
  route: string,
  error: unknown,
): Promise<string> {
  const { daemon, register } = site;
  const status = statusOf(error);
  if ([401, 403, 413, 429].includes(status) || error instanceof Concealed) {
    const why = error instanceof Concealed ? `It is another's. ${error.message}` : messageOf(error);
    await register.turnedAway(caller, address, route, why).catch((it) => daemon.log.error("audit.failed", it));
  }
  const isOurs = status === 500 || error instanceof Outage;
  if (isOurs) daemon.log.error("request.failed", error, { route });
  // Such a message can name files, variables and hosts.
  if (isOurs && caller?.role !== "operator") return "The server could not do that. Its log says why.";
  return daemon.home.redactor.text(messageOf(error));
}
