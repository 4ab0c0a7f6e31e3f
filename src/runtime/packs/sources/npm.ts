/** One version's tarball, straight from the registry. npm itself is never run, so no script is, and no dependency is fetched. */
import { hash } from "node:crypto";
import { z } from "zod";
import type { PackFiles } from "../../../config/packs/files.ts";
import { attempt, CordonError } from "../../../core/errors.ts";
import type { Net } from "../../../net/net.ts";
import { PACKAGE_NAME } from "../../../tools/mcp/local/packages.ts";
import { download } from "./download.ts";
import { unpack } from "./tarball.ts";

const ABBREVIATED = "application/vnd.npm.install-v1+json, application/json";
const release = z.object({ dist: z.object({ tarball: z.string(), integrity: z.string().default("") }) });

export async function npmPack(spec: string, net: Net, registry = "https://registry.npmjs.org"): Promise<PackFiles> {
  const [, name = "", version = ""] = /^(.+)@(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)$/.exec(spec) ?? [];
  if (!PACKAGE_NAME.test(name)) throw new CordonError("usage", "Give an exact version, as in npm:NAME@1.2.3.");
  const url = `${registry.replace(/\/+$/, "")}/${name.replace("/", "%2f")}`;
  const listing = await download(net, url, registry, ABBREVIATED);
  const dist = attempt(() => release.parse(JSON.parse(listing.toString()).versions[version]).dist);
  if (!dist) throw new CordonError("network", `${registry} has no version ${version} of ${name}.`);
  const archive = await download(net, dist.tarball, registry);
  if (!dist.integrity.split(/\s+/).includes(`sha512-${hash("sha512", archive, "base64")}`)) {
    throw new CordonError(
      "config",
      `The tarball of ${spec} does not have the SHA-512 integrity that ${registry} lists.`,
    );
  }
  return unpack(archive, `npm:${spec}`);
}
