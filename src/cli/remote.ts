/** The way to the server that `--server` names. */
import { resolve } from "node:path";
import { Client, type ClientOptions } from "../client/client.ts";
import { CordonError } from "../core/errors.ts";
import { endpointOf } from "../net/hosts.ts";
import { Net } from "../net/net.ts";
import { unixWire } from "../net/unix.ts";
import type { Environment } from "../runtime/environment.ts";

export function connect(server: string, env: Environment, onEvent: ClientOptions["onEvent"]): Client {
  const socket = /^unix:(.+)/.exec(server)?.[1];
  const url = socket ? "http://localhost" : server;
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) {
    throw new CordonError("usage", "--server takes a URL, such as https://cordon.example.com, or unix:PATH.");
  }
  const token = env.CORDON_TOKEN?.trim();
  if (!token) throw new CordonError("usage", "Set CORDON_TOKEN. `cordon token create` makes a token, on the server.");
  const net = new Net({}, socket ? unixWire(resolve(socket)) : undefined);
  const fetch = net.fetcher({ hosts: [endpointOf(url)], maxBytes: 2 ** 30, confidential: true });
  return new Client({ url, token, fetch, onEvent });
}
