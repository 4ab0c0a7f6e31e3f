/** The way to the server that `--server` names. */
import { resolve } from "node:path";
import { Client, type ClientOptions } from "../client/client.ts";
import { CordonError } from "../core/errors.ts";
import { endpointOf } from "../net/hosts.ts";
import { type Fetch, Net } from "../net/net.ts";
import { unixWire } from "../net/unix.ts";
import { openAntechamber } from "../runtime/cluster/antechamber.ts";
import { type Environment, homeDirectory } from "../runtime/environment.ts";
import { Home } from "../runtime/home.ts";
import { Redactor } from "../secrets/redactor.ts";
import type { Sessions } from "../store/sessions.ts";
import { Store } from "../store/store.ts";

export interface Remote {
  /** Its scheme, host and port, or its socket. A login is kept under this, and sent to no other. */
  name: string;
  url: string;
  fetch: Fetch;
}

export function remoteAt(server: string): Remote {
  const given = /^unix:(.+)/.exec(server)?.[1];
  const socket = given && resolve(given);
  const url = socket ? "http://localhost" : server;
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) {
    throw new CordonError("usage", "--server takes a URL, such as https://cordon.example.com, or unix:PATH.");
  }
  const net = new Net({}, socket ? unixWire(socket) : undefined);
  const fetch = net.fetcher({ hosts: [endpointOf(url)], maxBytes: 2 ** 30, confidential: true });
  return { name: socket ? `unix:${socket}` : new URL(url).origin, url, fetch };
}

export async function connect(server: string, env: Environment, onEvent: ClientOptions["onEvent"]): Promise<Client> {
  const { name, url, fetch } = remoteAt(server);
  const token = env.CORDON_TOKEN?.trim() || (await savedToken(name, env));
  // The error for a header that is not valid would quote it.
  if (token && !/^[!-~]+$/.test(token)) {
    throw new CordonError("usage", "CORDON_TOKEN must hold the token alone, with no spaces or line breaks in it.");
  }
  if (token) return new Client({ url, token, fetch, onEvent });
  throw new CordonError("usage", `You are not signed in to ${name}. Set CORDON_TOKEN, or run \`cordon login\`.`);
}

/** They are in this machine's home, encrypted and hidden from tools. In a cluster's store, every node would use them. */
export async function withLogins<T>(env: Environment, use: (logins: Sessions["logins"]) => Promise<T>): Promise<T> {
  const home = await (env.CORDON_STORE_URL ? openAntechamber(homeDirectory(env), new Redactor()) : Home.open(env));
  return use(home.store.sessions.logins).finally(() => home.close());
}

export async function savedToken(name: string, env: Environment): Promise<string | undefined> {
  if (!env.CORDON_STORE_URL && !Store.exists(homeDirectory(env))) return undefined;
  return (await withLogins(env, (logins) => logins.get(name)))?.token;
}
