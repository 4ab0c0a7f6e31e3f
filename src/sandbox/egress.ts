import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hostPattern } from "../config/values.ts";
import { CordonError } from "../core/errors.ts";
import { quoted } from "../core/printable.ts";
import { isDisguised } from "../net/hosts.ts";
import type { Outside } from "../net/outside.ts";
import type { Service } from "../net/proxy/exchange.ts";
import type { Grant } from "../net/proxy/grant.ts";
import { type Job, OWN_DIRECTORY, PROXY_URL } from "./backend.ts";

export interface Passage {
  /** The job, with its way out. */
  job: Job;
  /** Why connections were turned away, for the model to read. */
  refused(): string[];
  /** Cuts the connections that are still open. */
  close(): Promise<void>;
}

const SOCKET = "proxy.sock";

/** Where programs look for authorities. Node adds its file to its own roots; for the others, it replaces them. */
const TRUST_VARIABLES = {
  extra: ["NODE_EXTRA_CA_CERTS"],
  all: ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"],
};

/** A sandbox's only way to the network: a proxy of its own, for the hosts that it was granted. */
export class Egress {
  readonly #outside: Outside;

  constructor(outside: Outside) {
    this.#outside = outside;
  }

  /** `answer` serves the requests that are made to the proxy's own address. */
  async open(job: Job, hosts: readonly string[], answer?: Service["answer"]): Promise<Passage> {
    for (const host of hosts) checkHost(host);
    const { grant } = await import("../net/proxy/grant.ts");
    const { proxy, variables, trust } = await grant(this.#outside, hosts, answer && { origin: PROXY_URL, answer });
    const { directory, shortPath, remove } = privateDirectory(job.scratch);
    let closing: Promise<void> | undefined;
    const close = (): Promise<void> => {
      closing ??= proxy.close().finally(remove);
      return closing;
    };
    try {
      const socket = join(directory, SOCKET);
      await proxy.listen(join(shortPath, SOCKET));
      fs.chmodSync(socket, 0o600);
      if (job.account) fs.chownSync(socket, job.account.uid, job.account.gid);
      const proxied = { ...job, proxy: socket, env: { ...variables, ...job.env } };
      return { job: trust ? trusting(proxied, trust, directory) : proxied, refused: () => proxy.refused(), close };
    } catch (error) {
      await close();
      throw error;
    }
  }
}

function trusting(job: Job, trust: NonNullable<Grant["trust"]>, directory: string): Job {
  const [env, mounts] = [{ ...job.env }, [...job.mounts]];
  for (const name of ["extra", "all"] as const) {
    const [source, target] = [join(directory, `${name}.crt`), `${OWN_DIRECTORY}/authorities/${name}.crt`];
    fs.writeFileSync(source, trust[name]);
    fs.chmodSync(source, 0o644);
    mounts.push({ source, target });
    for (const variable of TRUST_VARIABLES[name]) env[variable] = target;
  }
  return { ...job, env, mounts };
}

/** A person approved these words, so they must mean what they seem to. */
function checkHost(host: string): void {
  const problem = hostPattern.safeParse(host).error?.issues[0]?.message;
  if (problem) throw new CordonError("network", `${quoted(host)} ${problem}`);
  if (isDisguised(host)) throw new CordonError("network", `${quoted(host)} is an address. Write it in the usual way.`);
}

/** A socket's path may have only about 100 bytes. On Linux, a descriptor gives any directory a short one. */
function privateDirectory(scratch: string): { directory: string; shortPath: string; remove(): void } {
  const isLinux = process.platform === "linux";
  const directory = fs.mkdtempSync(join(isLinux ? scratch : tmpdir(), "egress-"));
  const fd = fs.openSync(directory, "r");
  const remove = (): void => {
    fs.closeSync(fd);
    fs.rmSync(directory, { recursive: true, force: true });
  };
  return { directory, shortPath: isLinux ? `/proc/self/fd/${fd}` : directory, remove };
}
