import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { CLI, project } from "./support/cli.ts";
import { tempDir } from "./support/files.ts";
import { handOver, IS_ROOT, ORDINARY, reachableNode } from "./support/ordinary-user.ts";

/** The real loader, with one small chunk that has been run once. */
function installed() {
  const root = tempDir({
    "cli.mjs": readFileSync(CLI, "utf8"),
    "main.cjs": 'console.log("one");',
  });
  const node = reachableNode(root);
  const entry = join(root, "compiled", `${process.version}-${process.arch}`, "main");
  const run = (flags = [], user = {}) =>
    execFileSync(node, [...flags, join(root, "cli.mjs")], { ...user, env: {}, encoding: "utf8" }).trim();
  expect(run()).toBe("one");

  /** Pairs the text "two" with the code for "one", so that the output tells whether the entry was used. */
  const mismatch = () => {
    writeFileSync(join(root, "main.cjs"), 'console.log("two");');
    writeFileSync(entry, readFileSync(entry, "latin1").replace('"one"', '"two"'), "latin1");
    expect(run()).toBe("one");
  };
  return { root, entry, run, mismatch };
}

test("kept code does not hide an edit, even one of the same length", () => {
  const { root, run } = installed();
  writeFileSync(join(root, "main.cjs"), 'console.log("two");');
  expect([run(), run()]).toEqual(["two", "two"]);
});

test.each([
  ["others may write to", (entry) => chmodSync(entry, 0o664)],
  ["is empty", (entry) => writeFileSync(entry, "")],
  ["is cut short", (entry) => writeFileSync(entry, readFileSync(entry).subarray(0, -8))],
  ["is damaged", (entry) => writeFileSync(entry, readFileSync(entry, "latin1").replace("one", "bad"), "latin1")],
  ...(IS_ROOT ? [["is someone else's", (entry) => chownSync(entry, ORDINARY.uid, ORDINARY.gid)]] : []),
])("kept code that %s is not used", (_, spoil) => {
  const { entry, run, mismatch } = installed();
  mismatch();
  spoil(entry);
  expect(run()).toBe("two");
});

test("code that was kept under other flags is replaced", () => {
  const { entry, run, mismatch } = installed();
  mismatch();
  const flags = ["--no-opt"];
  expect([run(flags), existsSync(entry), run(flags), existsSync(entry)]).toEqual(["two", false, "two", true]);
});

test("a read-only installation runs", () => {
  const { root, run } = installed();
  rmSync(join(root, "compiled"), { recursive: true });
  chmodSync(handOver(root), 0o555);
  const output = run([], ORDINARY);
  chmodSync(root, 0o755);
  expect([output, existsSync(join(root, "compiled"))]).toEqual(["one", false]);
});

test("every chunk is strict, as its source is", () => {
  const chunks = readdirSync(dirname(CLI)).filter((name) => name.endsWith(".cjs"));
  const isStrict = (name) => /^(#!.*\n)?"use strict";/.test(readFileSync(join(dirname(CLI), name), "utf8"));
  expect(chunks.filter((name) => !isStrict(name))).toEqual([]);
});

test("a second command compiles nothing anew", async () => {
  const kept = join(dirname(CLI), "compiled", `${process.version}-${process.arch}`);
  const stamps = () => readdirSync(kept).map((name) => [name, statSync(join(kept, name)).mtimeMs]);
  const { cordon } = project();
  // The build may have been another Node's.
  await cordon("runs");
  const before = stamps();
  expect((await cordon("runs")).code).toBe(0);
  expect(stamps()).toEqual(expect.arrayContaining(before));
});

test("the library and the client have one CordonError", async () => {
  const [library, client] = await Promise.all(
    ["index.js", "client.js"].map((name) => import(join(dirname(CLI), name))),
  );
  expect(new client.CordonError("usage", "")).toBeInstanceOf(library.CordonError);
});
