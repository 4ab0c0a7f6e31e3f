import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Header } from "tar";
import { describe, expect, test } from "vitest";
import { unpack } from "../../src/runtime/packs/sources/tarball.ts";
import { tempDir } from "../support/files.ts";
import { sendJson, serve } from "../support/http.ts";
import { operator } from "./support.ts";

const MANIFEST = "name: kit\nversion: 1.0.0\n# $Format:%H$\nworkflows: { flow: { steps: [{ value: hello }] } }\n";

/** Each member is `[path, content]` or a header. */
function tarOf(...members) {
  const blocks = members.flatMap((member) => {
    const content = Buffer.from(Array.isArray(member) ? member[1] : "");
    const header = new Header(Array.isArray(member) ? { path: member[0], type: "File", size: content.length } : member);
    header.encode();
    return [header.block, content, Buffer.alloc(-content.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}
const hostile = (...members) => tarOf(["pack.yaml", MANIFEST], ...members);
const TARBALL = gzipSync(
  tarOf(
    ["package/pack.yaml", MANIFEST],
    ["package/package.json", '{ "scripts": { "postinstall": "touch ran" } }'],
    ["package/.env", "KEY=1"],
  ),
);

describe("an archive", () => {
  test.each([
    ["a path that climbs", () => hostile(["../out", "x"]), "leads out"],
    ["a path that climbs out of its one folder", () => tarOf(["a/pack.yaml", ""], ["a/../../x", ""]), "leads out"],
    ["an absolute path", () => hostile(["/out", "x"]), "leads out"],
    ["a backslash", () => hostile(["a\\..\\..\\out", "x"]), "not a name"],
    ["a terminal's escape", () => hostile(["a\x1b[2J", "x"]), "not a name"],
    ...["SymbolicLink", "Link"].map((type) => [type, () => hostile({ path: "a", type, linkpath: ".." }), "a link"]),
    ...["FIFO", "CharacterDevice", "SparseFile"].map((type) => [type, () => hostile({ path: "a", type }), "a device"]),
    ["a second pack.yaml", () => hostile(["pack.yaml", "name: other"]), "twice"],
    ["names that differ in case", () => hostile(["PACK.yaml", ""]), "only in case"],
    ["a file as a folder", () => hostile(["pack.yaml/a", ""]), "twice"],
    ["too many files", () => hostile(...Array.from({ length: 2000 }, (_, n) => [`f${n}`, ""])), "over 2000"],
    ["too many levels", () => hostile([`${"a/".repeat(17)}b`, ""]), "folders deep"],
    ["too many bytes", () => hostile(["big", Buffer.alloc(2 ** 24)]), "larger than 16 MiB"],
    ["a bomb", () => Buffer.concat(Array(40).fill(gzipSync(Buffer.alloc(2 ** 20)))), "unpacks to more than"],
    ["two layers", () => gzipSync(TARBALL), "compressed once"],
    ["a missing end", () => hostile(["a", "x".repeat(5000)]).subarray(0, 3000), "not a whole"],
    ["no tar in it", () => Buffer.from("<html>".repeat(200)), "not a whole"],
    ["nothing in it", () => Buffer.alloc(0), "not a whole"],
  ])("with %s is refused", async (_, make, message) => {
    await expect(unpack(make(), "it")).rejects.toThrow(message);
  });

  test("of one file is not taken for a folder that leads out", async () => {
    expect([...(await unpack(tarOf(["notes.md", "x"]), "it")).keys()]).toEqual(["notes.md"]);
  });

  test("gives the same pack as the folder that it was made of", async () => {
    const folder = tempDir({ "pack.yaml": MANIFEST, [`${"é".repeat(60)}/a.md`]: "a", ".git/HEAD": "" });
    const { add, digest } = operator({ "kit.tgz": execFileSync("tar", ["cz", "-C", folder, "."]) });
    await add("kit.tgz");
    await add(folder, { as: "same" });
    expect(digest("kit")).toBe(digest("same"));
  });
});

test("a tarball comes from a URL, which cannot lead on to another private address", async () => {
  const other = await serve((_, response) => response.end(TARBALL));
  const { url } = await serve((_, response) => response.writeHead(302, { location: other.url }).end());
  const { add, vendored } = operator();
  await expect(add(`${url}/kit.tgz`)).rejects.toThrow("Redirect refused");
  await expect(add(`http://ada:secret@${other.host}/`)).rejects.toThrow("must not hold a user name");
  await add(`${other.url}/kit.tgz`);
  expect(vendored()).toEqual(["kit/pack.yaml", "kit/package.json"]);
});

describe("npm", () => {
  async function registryWith(integrity) {
    const { url } = await serve((request, response) => {
      if (request.url === "/kit.tgz") return response.end(TARBALL);
      const versions = { "1.0.0": { dist: { tarball: `${url}/kit.tgz`, integrity } } };
      sendJson(response, { versions }, request.url === "/@acme%2fkit" ? 200 : 404);
    });
    return url;
  }

  test("gives one exact version, and an update goes to the same registry", async () => {
    const registry = await registryWith(`sha512-${hash("sha512", TARBALL, "base64")}`);
    const { add, update, vendored } = operator();
    await expect(add("npm:@acme/kit@^1.0.0", { registry })).rejects.toThrow("exact version");
    await expect(add("npm:@acme/kat@1.0.0", { registry })).rejects.toThrow("status 404");
    await add("npm:@acme/kit@1.0.0", { registry });
    expect(vendored()).toEqual(["kit/pack.yaml", "kit/package.json"]);
    await expect(update("kit", "npm:@acme/kit@2.0.0")).rejects.toThrow(`${registry} has no version 2.0.0`);
  });

  test.each([`sha512-${hash("sha512", "other", "base64")}`, undefined])("refuses the integrity %s", async (given) => {
    const registry = await registryWith(given);
    await expect(operator().add("npm:@acme/kit@1.0.0", { registry })).rejects.toThrow("integrity");
  });
});

describe("git", () => {
  function repository() {
    const attributes = "pack.yaml export-subst\nnotes.md export-ignore\n";
    const folder = tempDir({ "pack.yaml": MANIFEST, "notes.md": "", ".gitattributes": attributes });
    const env = { PATH: process.env.PATH, HOME: folder };
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], { cwd: folder, env });
    const commit = () => {
      for (const args of [["add", "."], ["commit", "-qm", "x"], ["update-server-info"]]) git(...args);
      return String(git("rev-parse", "HEAD")).trim();
    };
    git("init", "-q", "-b", "main");
    const first = commit();
    symlinkSync("pack.yaml", join(folder, "link"));
    return { folder, first, linked: commit() };
  }

  test("gives a commit's files as they are, and refuses a branch, a link and a commit that is not there", async () => {
    const { folder, first, linked } = repository();
    const { add, vendored, read } = operator();
    await expect(add(`git+file://${folder}#main`)).rejects.toThrow("full commit id");
    await expect(add(`git+file://kit#${first}`)).rejects.toThrow("whole path");
    await expect(add(`git+ext::sh#${first}`)).rejects.toThrow("https, http or file");
    await expect(add(`git+file://${folder}#${linked}`)).rejects.toThrow("a link");
    await expect(add(`git+file://${folder}#${"1".repeat(40)}`)).rejects.toThrow("git cannot get");
    await add(`git+file://${folder}#${first}`);
    expect(vendored()).toEqual(["kit/notes.md", "kit/pack.yaml"]);
    expect(read("cordon.packs/kit/pack.yaml")).toBe(MANIFEST);
  });

  test("fetches over HTTP, from that host alone", async () => {
    const { folder, first } = repository();
    const { url } = await serve((request, response) => {
      const path = join(folder, ".git", new URL(request.url, url).pathname);
      existsSync(path) ? response.end(readFileSync(path)) : response.writeHead(404).end();
    });
    const away = await serve((request, response) => response.writeHead(302, { location: url + request.url }).end());
    const { add, read } = operator();
    await expect(add(`git+${away.url}/#${first}`)).rejects.toThrow("git cannot get");
    await add(`git+${url}/#${first}`);
    expect(read("cordon.packs/kit/pack.yaml")).toBe(MANIFEST);
  });
});
