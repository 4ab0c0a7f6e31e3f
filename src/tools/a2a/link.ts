/** Requests to one A2A endpoint, and what their failures mean. */
import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER, AgentCard } from "@a2a-js/sdk";
import { JsonRpcTransportFactory, type Transport } from "@a2a-js/sdk/client";
import { A2A_ERROR_CODE, isJsonRpcError } from "@a2a-js/sdk/errors";
import type { RemoteAgentConfig } from "../../config/a2a.ts";
import { CordonError, findCause, NoReply } from "../../core/errors.ts";
import { endpointOf } from "../../net/hosts.ts";
import type { Fetch } from "../../net/net.ts";
import type { Outside } from "../../net/outside.ts";

const MAX_RESPONSE_BYTES = 16 * 2 ** 20;
/** An agent can give these after it has begun to work. */
const INDEFINITE: number[] = [A2A_ERROR_CODE.INTERNAL_ERROR, A2A_ERROR_CODE.INVALID_AGENT_RESPONSE];

export function linkTo(
  config: RemoteAgentConfig,
  { net, secrets }: Pick<Outside, "net" | "secrets">,
): Promise<Transport> {
  const send = net.fetcher({
    hosts: [endpointOf(config.url)],
    maxBytes: MAX_RESPONSE_BYTES,
    confidential: Object.values(config.headers).some((value) => typeof value !== "string"),
    headersFor: async () => ({
      [A2A_VERSION_HEADER]: A2A_PROTOCOL_VERSION,
      ...(await secrets.headers(config.headers)),
    }),
  });
  const fetchImpl: Fetch = async (url, init) => {
    // What the operator granted is this URL, and not wherever it leads.
    const response = await send(url, { ...init, redirect: "error" });
    const { status } = response;
    if (status < 400 || status >= 500 || status === 408) return response;
    throw new CordonError("tool", `The agent turned the request away with status ${status}: ${await response.text()}`);
  };
  return new JsonRpcTransportFactory({ fetchImpl }).create(config.url, AgentCard.fromJSON({}));
}

/** The agent refused the request, or was never reached. */
export function isDefinite(error: unknown): boolean {
  if (findCause(error, NoReply)) return false;
  return isJsonRpcError(error) ? !INDEFINITE.includes(error.envelopeCode) : !!findCause(error, CordonError);
}
