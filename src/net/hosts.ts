import { isIP } from "node:net";
import { domainToASCII } from "node:url";
import type { AddressClass } from "./address.ts";

export interface Target {
  /** Lower case, with no brackets and no final dot. */
  host: string;
  port: number;
}

interface Entry {
  host: string;
  port?: number;
}

const WEB_PORTS = [80, 443];

/** A URL's host may also be `*.example.com` or `10.0.0.1..`, which a pattern, a resolver and a proxy each read their own way. */
const NAME = /^[\w-]+(\.[\w-]+)*$/;

export function targetOf(url: URL): Target {
  return { host: bare(url.hostname), port: Number(url.port || (url.protocol === "https:" ? 443 : 80)) };
}

/** The entry that names exactly this URL's host and port. */
export function endpointOf(url: string | URL): string {
  return `${new URL(url).hostname}:${targetOf(new URL(url)).port}`;
}

/** An address that is written so as not to look like itself, such as `2130706433` or `0x7f.1`. */
export function isDisguised(entry: string): boolean {
  const { host } = parse(entry);
  return isIP(host) !== 0 && host !== bare(entry.replace(/:\d+$/, "").toLowerCase());
}

function bare(host: string): string {
  return host.replace(/^\[|\]$|\.$/g, "");
}

function parse(entry: string): Entry {
  const [, host = "", port] = /^(.*?)(?::(\d+))?$/.exec(entry) ?? [];
  // The parser takes `*` as a label like any other, and turns a host that is not valid into "", which matches none.
  return { host: bare(domainToASCII(host)), port: port ? Number(port) : undefined };
}

function portsOf({ port }: Entry): number[] {
  return port === undefined ? WEB_PORTS : [port];
}

function hostMatches(pattern: string, host: string): boolean {
  return pattern.startsWith("*") ? host.endsWith(pattern.slice(1)) : pattern === host;
}

/** Whether some endpoint is on both lists. */
export function overlap(some: readonly string[], others: readonly string[]): boolean {
  const meet = (a: Entry, b: Entry): boolean =>
    (hostMatches(a.host, b.host) || hostMatches(b.host, a.host)) &&
    portsOf(a).some((port) => portsOf(b).includes(port));
  return some.some((a) => others.some((b) => meet(parse(a), parse(b))));
}

/** For `no_proxy`, where an entry without a port means every port. */
export function isListed(entries: readonly string[], { host, port }: Target): boolean {
  return entries.map(parse).some((entry) => hostMatches(entry.host, host) && (entry.port ?? port) === port);
}

/**
 * The classes of address at which `target` may be dialled: none unless an entry allows it.
 *
 * Whoever owns a name decides what it resolves to. So a private address needs an entry that names one endpoint
 * (an address, `localhost`, or a host with its port), and a special one must be written out as an address.
 */
export function allowedClasses(entries: readonly string[], { host, port }: Target): AddressClass[] {
  if (!isIP(host) && !NAME.test(host)) return [];
  const matches = entries.map(parse).filter((entry) => hostMatches(entry.host, host) && portsOf(entry).includes(port));
  const exact = matches.filter((entry) => entry.host === host);
  if (exact.length > 0 && isIP(host)) return ["public", "private", "special"];
  if (exact.some((entry) => entry.port !== undefined || host === "localhost")) return ["public", "private"];
  return matches.length > 0 ? ["public"] : [];
}
