/** The console's files, as the build left them in the package. */
import { readdir, readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { getMimeType } from "hono/utils/mime";
import { CordonError } from "../core/errors.ts";

export const PAGE = "index.html";

/** Nothing runs, loads or is sent anywhere but from and to this server, and no text can become markup. */
const POLICY = [
  "default-src 'none'",
  ...["script-src", "style-src", "img-src", "connect-src", "form-action"].map((directive) => `${directive} 'self'`),
  "base-uri 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

type File = Record<"plain" | "packed", Buffer<ArrayBuffer>>;

export class Bundle {
  readonly #directory = new URL("console/", import.meta.url);
  #files: Promise<Map<string, File>> | undefined;

  /** A name is only ever looked up, so it leads to no other file. */
  async serve(name: string, { headers }: Request): Promise<Response> {
    this.#files ??= this.#read();
    const file = (await this.#files).get(name);
    if (!file) throw new CordonError("not_found", "The console has no such file. Load the page again.");
    const isPacked = /\bgzip\b/.test(headers.get("accept-encoding") ?? "");
    return new Response(isPacked ? file.packed : file.plain, {
      headers: {
        "content-type": getMimeType(name) ?? "application/octet-stream",
        vary: "accept-encoding",
        ...(isPacked && { "content-encoding": "gzip" }),
        // Under `no-referrer`, a browser sends a change with the Origin `null`.
        ...(name === PAGE
          ? { "content-security-policy": POLICY, "referrer-policy": "same-origin" }
          : { "cache-control": "private, max-age=31536000, immutable" }),
      },
    });
  }

  async #read(): Promise<Map<string, File>> {
    const load = async (name: string) => {
      const plain = await readFile(new URL(name, this.#directory));
      return [name, { plain, packed: await promisify(gzip)(plain) }] as const;
    };
    return new Map(await Promise.all((await readdir(this.#directory)).map(load)));
  }
}
