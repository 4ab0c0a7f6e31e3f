/** A bucket of an S3-compatible server. It is dialled directly, as the database is. */
import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { AwsV4Signer } from "aws4fetch";
import type { BucketConfig } from "../../config/cluster.ts";
import { codeOf, messageOf } from "../../core/errors.ts";
import { endpointOf } from "../../net/hosts.ts";
import { type Fetch, Net } from "../../net/net.ts";
import type { Secrets } from "../../secrets/secrets.ts";
import { type Bucket, BucketError } from "../../store/bucket.ts";
import { warn } from "../warn.ts";

/** For a request with all its tries. */
const TIMEOUT_MS = 60_000;
const PAUSES_MS = [100, 500];
/** More than any artifact. */
const MAX_BYTES = 128 * 2 ** 20;

export class S3Bucket implements Bucket {
  readonly #config: BucketConfig;
  readonly #secrets: Secrets;
  readonly #net = new Net();
  readonly #fetch: Fetch;

  constructor(config: BucketConfig, secrets: Secrets) {
    this.#config = config;
    this.#secrets = secrets;
    this.#fetch = this.#net.fetcher({ hosts: [endpointOf(config.url)], maxBytes: MAX_BYTES, confidential: true });
  }

  async put(name: string, content: Buffer): Promise<void> {
    await this.#request("PUT", name, content);
  }

  get(name: string): Promise<Buffer | undefined> {
    return this.#request("GET", name);
  }

  async remove(name: string): Promise<void> {
    await this.#request("DELETE", name);
  }

  warn(message: string): void {
    warn(message, this.#secrets.redactor);
  }

  close(): Promise<void> {
    return this.#net.close();
  }

  /** Resolves to nothing if there is no such object. Each of the three methods is safe to repeat. */
  async #request(method: string, name: string, body?: Buffer): Promise<Buffer | undefined> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    for (let tries = 0; ; tries++) {
      let problem: string;
      let mayPass: boolean;
      try {
        const response = await this.#send(method, name, body, signal);
        const content = Buffer.from(await response.arrayBuffer());
        if (response.ok) return content;
        const code = /<Code>(\w{1,64})<\/Code>/.exec(content.toString())?.[1];
        if (code === "NoSuchKey" && method !== "PUT") return undefined;
        mayPass = response.status >= 500 || response.status === 429;
        problem = `it answered ${method} with ${response.status}${code ? ` ${code}` : ""}.`;
        if (!mayPass) problem += " Check the URL, region and credentials in `store.artifacts`.";
      } catch (error) {
        problem = signal.aborted ? `it did not answer in ${TIMEOUT_MS / 1000}s.` : messageOf(error);
        mayPass = !signal.aborted && codeOf(error) !== "secret";
      }
      const pause = mayPass && PAUSES_MS[tries];
      if (!pause) throw new BucketError(`Cannot use the bucket ${this.#config.url}: ${problem}`);
      await sleep(pause);
    }
  }

  async #send(method: string, name: string, body: Buffer | undefined, signal: AbortSignal): Promise<Response> {
    const { url: base, region, credentials } = this.#config;
    const { url, headers } = await new AwsV4Signer({
      method,
      url: `${base.replace(/\/+$/, "")}/${name}`,
      // The server then refuses a body that was damaged on the way.
      headers: { "x-amz-content-sha256": hash("sha256", body ?? "") },
      service: "s3",
      region,
      accessKeyId: await this.#secrets.reveal(credentials.access_key_id),
      secretAccessKey: await this.#secrets.reveal(credentials.secret_access_key),
      sessionToken: credentials.session_token && (await this.#secrets.reveal(credentials.session_token)),
    }).sign();
    return this.#fetch(url, { method, headers, body: body as Buffer<ArrayBuffer>, redirect: "manual", signal });
  }
}
