import { CordonError, messageOf } from "../../../core/errors.ts";
import { visible } from "../../../core/printable.ts";
import { endpointOf } from "../../../net/hosts.ts";
import type { Net } from "../../../net/net.ts";
import { MAX_ARCHIVE_BYTES } from "./tarball.ts";

export const FETCH_TIMEOUT_MS = 120_000;

/** `named` is the URL that the operator gave. Whatever that leads on to may be any public host, and no private one. */
export async function download(net: Net, url: string, named: string, accept = "*/*"): Promise<Buffer> {
  const fetch = net.fetcher({ hosts: [endpointOf(named), "*"], maxBytes: MAX_ARCHIVE_BYTES });
  try {
    const response = await fetch(url, { headers: { accept }, signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
    if (!response.ok) throw new Error(`The answer has status ${response.status}.`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    throw new CordonError("network", visible(`${url} cannot be fetched. ${messageOf(error)}`));
  }
}
