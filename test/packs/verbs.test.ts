import { generateKeyPairSync } from "node:crypto";
import { rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { readFiles, tempDir, writeFiles } from "../support/files.ts";
import { installedCli } from "../support/ordinary-user.ts";
import { kit, operator, SKILL } from "./support.ts";

const flow = (...steps) => ({ workflows: { flow: { steps } } });
const version = (value, ...steps) => ({ "kit/pack.yaml": kit(flow(...steps, { value }))["pack.yaml"] });
const LIST = { tool: "fs.list", with: { path: "." } };
const newKey = () => generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });

describe("a signature", () => {
  async function signed() {
    const made = operator({ ...version("one"), "ada.pem": newKey(), "eve.pem": newKey() });
    const sign = async (key) => (await made.act("sign", "kit", { key })).split("\n").at(-1);
    return { ...made, sign, ada: await sign("ada.pem") };
  }

  test("does not cover one changed byte", async () => {
    const { add, write, read, directory } = await signed();
    write({ "kit/pack.yaml": read("kit/pack.yaml").replace("one", "onf") });
    const before = readFiles(directory);
    await expect(add("kit", { force: true })).rejects.toThrow("has changed since it was signed");
    expect(readFiles(directory)).toEqual(before);
  });

  test("of another publisher is refused, even one that claims to be the first", async () => {
    const { add, sign, ada, read, write } = await signed();
    const claim = read("kit/pack.sig").split(".").slice(0, 2);
    const eve = await sign("eve.pem");
    await expect(add("kit", { publisher: ada })).rejects.toThrow(`is signed by ${eve}, and not by ${ada}`);
    write({ "kit/pack.sig": [...claim, read("kit/pack.sig").split(".")[2]].join(".") });
    await expect(add("kit", { publisher: ada })).rejects.toThrow("did not make");
    write({ "kit/pack.sig": "nonsense" });
    await expect(add("kit")).rejects.toThrow("is not a signature");
  });

  test("pins its publisher at the first add, for every update", async () => {
    const { add, update, sign, ada, write, entry, directory } = await signed();
    await add("kit");
    expect(entry().publisher).toBe(ada);
    write(version("two"));
    const eve = await sign("eve.pem");
    await expect(update("kit")).rejects.toThrow(`and not by ${ada}`);
    await expect(update("kit", undefined, { publisher: eve })).rejects.toThrow(`is pinned to ${ada}`);
    rmSync(join(directory, "kit/pack.sig"));
    await expect(update("kit")).rejects.toThrow("is not signed");
    await sign("ada.pem");
    expect(await update("kit")).toContain("Updated kit.");
  });

  test("is checked at every load, whatever the lock says", async () => {
    const { add, update, sign, read, write, open } = await signed();
    await add("kit");
    await sign("eve.pem");
    write({ "cordon.packs/kit/pack.sig": read("kit/pack.sig") });
    await expect(open()).rejects.toThrow(/cordon\.yaml:\d+:\d+: the pack is signed by/);
    await sign("ada.pem");
    await update("kit");
    await open();
  });

  test("is not made with a key that is in the pack, or of another kind", async () => {
    const { sign, write, read } = await signed();
    await expect(sign("cordon.yaml")).rejects.toThrow("openssl genpkey");
    write({ "kit/copy.txt": read("ada.pem") });
    await expect(sign("ada.pem")).rejects.toThrow("would be published");
  });
});

test("an update shows its diff and what more it asks for, drops the vouch, and keeps comments", async () => {
  const config = "# Mine.\r\nversion:   1 # Spaced.\r\nagents: {a: {}}\r\n";
  const { add, update, act, write, read, entry, digest } = operator({ "cordon.yaml": config, ...version("one", LIST) });
  expect(await add("kit", { vouch: true })).toContain("value: one");
  expect(entry()).toEqual({ source: "./kit", grant: ["fs.list"], vouch: digest() });
  expect(await update("kit")).toBe("kit is up to date.");

  write({ "cordon.yaml": read("cordon.yaml").replace("[fs.list]", "[fs.list] # Enough.") });
  write(version("two\x1b[2J", LIST, { agent: "a", prompt: "Go." }));
  const said = await update("kit");
  expect(said).toMatch(/^- +- value: one$/m);
  expect(said).toMatch(/\+ a +one of your own agents/);
  expect(said).not.toContain("\x1b");
  expect(entry()).toEqual({ source: "./kit", grant: ["fs.list", "a"] });
  expect(read("cordon.yaml")).toContain("# Enough.\r\n");

  await act("remove", "kit", {});
  expect(read("cordon.yaml")).toBe(`${config}\r\npacks:\r\n`);
  expect(read("cordon.lock")).not.toContain("kit");
});

test("an update asks for another pack's workflow, though a pattern in its grant has that name", async () => {
  const { add, update, write, read, entry } = operator(version("one", LIST));
  await add("kit", { as: "other" });
  write(version("one"));
  await add("kit");
  write({ "cordon.yaml": read("cordon.yaml").replace("grant: []", 'grant: ["*"]') });
  write(version("two", { workflow: "other.flow" }));
  expect(await update("kit")).toContain("+ other.flow");
  expect(entry().grant).toEqual(["*", "other.flow"]);
});

test("an update's diff is never taken from a copy that was changed", async () => {
  const { add, update, write, read } = operator(version("one"));
  await add("kit");
  write(version("two"));
  write({ "cordon.packs/kit/pack.yaml": read("kit/pack.yaml") });
  expect(await update("kit")).toMatch(/^\+ +- value: two$/m);
});

test.each([
  "version: 1\npacks: {}\n",
  "{ version: 1 }",
  "version: 1\npacks:\n  # None yet.\nagents:\n    a: {}\n...\n",
])("an entry is added to %j", async (config) => {
  const { add, open } = operator({ "cordon.yaml": config, ...version("one") });
  await add("kit");
  await add("kit", { as: "second" });
  expect((await (await open()).run("second.flow")).output).toBe("one");
});

test("what would not work is refused, and nothing is changed", async () => {
  const { add, act, write, directory } = operator({
    "cordon.yaml": { version: 1, workflows: { main: { steps: [{ workflow: "kit.flow" }] } } },
    ...version("one"),
    "typo/pack.yaml": kit(flow({ value: "${{ steps.none }}" }))["pack.yaml"],
    "needy/pack.yaml": kit(flow({ tool: "mail.send" }))["pack.yaml"],
    "bare/pack.yaml": kit({ skills: { s: "." } })["pack.yaml"],
    "bare/SKILL.md": "No front matter.",
  });
  await add("kit");
  const before = readFiles(directory);
  await expect(add("kit")).rejects.toThrow("already");
  await expect(add("kit", { as: "b", yes: false })).rejects.toThrow("--yes");
  await expect(add("kit", { as: "../up" })).rejects.toThrow("not a valid name");
  await expect(add("kit", { as: "fs" })).rejects.toThrow("family of tools");
  await expect(add("kit", { as: "b", publisher: "ada" })).rejects.toThrow("did:key");
  await expect(add("typo", { as: "b" })).rejects.toThrow(/b\/pack\.yaml:\d+:\d+/);
  await expect(add("needy", { as: "b" })).rejects.toThrow("which no server offers");
  await expect(add("bare", { as: "b" })).rejects.toThrow("must begin with");
  await expect(add("nowhere")).rejects.toThrow("does not exist");
  await expect(add("builtin:../src")).rejects.toThrow("comes with no pack");
  await expect(act("remove", "kit", {})).rejects.toThrow('runs "kit.flow"');
  await expect(act("remove", "kti", {})).rejects.toThrow("no pack");
  expect(readFiles(directory)).toEqual(before);
  write({ "cordon.lock": "<<<<<<<" });
  await expect(add("kit", { as: "b" })).rejects.toThrow("not a valid lock");
});

test("nothing is written through a link in the place of cordon.packs", async () => {
  const { add, directory, read } = operator(version("one"));
  const elsewhere = tempDir({ "kit/precious": "x" });
  symlinkSync(elsewhere, join(directory, "cordon.packs"));
  await expect(add("kit")).rejects.toThrow("taken back");
  expect(Object.keys(readFiles(elsewhere))).toEqual(["kit/precious"]);
  expect(read("cordon.yaml")).toBe("version: 1\n");
});

describe("the command line", () => {
  const succeeds = async (running) => {
    const result = await running;
    expect(result.code, result.stderr).toBe(0);
    return result;
  };

  test("takes a pack from its making to a run with its source gone, and refuses one changed byte", async () => {
    const { cordon, directory, write, read } = operator({
      "cordon.yaml": { version: 1, models: { default: { provider: "scripted", script: "script.yaml" } } },
      "script.yaml": [{ text: "Short." }],
    });
    await succeeds(cordon("pack", "create", "kit"));
    const publisher = (await succeeds(cordon("pack", "sign", "kit"))).stdout.trim();
    expect((await cordon("pack", "add", "kit", "--yes")).stderr).toContain("not trusted yet");
    await succeeds(cordon("trust"));
    const added = await succeeds(cordon("pack", "add", "kit", "--yes", "--publisher", publisher));
    expect(added.stderr).toMatch(/It asks for\n +\+ fs\.read +\(read\)/);
    rmSync(join(directory, "kit"), { recursive: true });
    await succeeds(cordon("lock"));
    expect((await succeeds(cordon("run", "kit.main", "-i", "path=script.yaml"))).stdout).toBe("Short.\n");

    write({ "cordon.packs/kit/pack.yaml": read("cordon.packs/kit/pack.yaml").replace("three", "threw") });
    for (const args of [["lock"], ["run", "kit.main"]]) {
      expect(await cordon(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining("since it was locked") });
    }
    expect((await cordon("pack", "list", "--json")).json).toMatchObject([{ name: "kit", publisher, intact: false }]);
  });

  test("installs a built-in pack that cordon.yaml names, once that is trusted", async () => {
    const program = installedCli();
    writeFiles(join(dirname(program[1]), "../packs/kit"), kit({ skills: { s: "s" } }, { "s/SKILL.md": SKILL }));
    const config = { version: 1, packs: { kit: { source: "builtin:kit" } }, ...flow({ tool: "skill.kit.s" }) };
    const { cordon } = project({ "cordon.yaml": config }, {}, { program });
    expect((await succeeds(cordon("trust"))).stderr).toContain("not locked, from builtin:kit");
    await succeeds(cordon("pack", "update", "kit", "--yes"));
    expect((await succeeds(cordon("run", "flow"))).stdout).toBe("Then go on.\n");
  });
});
