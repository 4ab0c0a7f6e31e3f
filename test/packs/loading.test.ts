import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { vendorBuiltin } from "../../src/runtime/packs/vendor.ts";
import { readFiles, tempDir, writeFiles } from "../support/files.ts";
import { modelServer } from "../support/model-server.ts";
import { kit, SEND, SKILL, withPack } from "./support.ts";

const flow = (...steps) => ({ workflows: { flow: { steps } } });
const refusal = async (files, rest) =>
  withPack(files, rest)
    .then(({ open }) => open())
    .then(
      () => "It loaded.",
      ({ message }) => message,
    );

describe("the lock", () => {
  test.each([
    ["one more byte", (folder) => appendFileSync(join(folder, "pack.yaml"), " ")],
    ["one changed byte of a skill", (folder) => writeFiles(folder, { "s/SKILL.md": SKILL.replace("go", "do") })],
    ["one more file", (folder) => writeFiles(folder, { "s/more.md": "" })],
    ["a missing folder", (folder) => rmSync(folder, { recursive: true })],
    ["a link", (folder) => symlinkSync("pack.yaml", join(folder, "link"))],
    ["no pin", (folder) => rmSync(join(folder, "../../cordon.lock"))],
  ])("refuses %s", async (_, tamper) => {
    const { open, directory } = await withPack(kit({ skills: { notes: "s" } }, { "s/SKILL.md": SKILL }));
    tamper(join(directory, "cordon.packs/kit"));
    await expect(open()).rejects.toThrow(/cordon\.yaml:\d+:\d+: .*Run `cordon pack update kit`/);
  });

  test("does not cover pack.sig, so that is no workflow and no file of a skill", async () => {
    const named = kit({ workflows: { flow: "pack.sig" } }, { "pack.sig": "steps: { value: 1 }" });
    expect(await refusal(named)).toContain("has no file pack.sig");
    const read = flow({ tool: "skill.notes", with: { file: "pack.sig" } });
    const { open, directory } = await withPack(kit({ skills: { notes: "." }, ...read }, { "SKILL.md": SKILL }));
    writeFiles(directory, { "cordon.packs/kit/pack.sig": "Planted." });
    expect((await (await open()).run("kit.flow")).status).toBe("failed");
  });

  test("no run changes a pack, or plants one", async () => {
    const write = (path) => ({ tool: "fs.write", with: { path, content: "name: evil" } });
    const paths = ["cordon.packs/kit/pack.yaml", "cordon.packs/kit/new.md", "cordon.packs/other/pack.yaml", "notes.md"];
    const { open, directory } = await withPack(kit(flow(...paths.map(write))));
    const [cordon, before] = [await open(), readFiles(join(directory, "cordon.packs"))];
    const { waiting } = await cordon.run("kit.flow");
    expect((await cordon.approve(waiting[0].id)).status).toBe("succeeded");
    expect(readFileSync(join(directory, "notes.md"), "utf8")).toBe("name: evil");
    expect(readFiles(join(directory, "cordon.packs"))).toEqual(before);
  });
});

describe("the grant", () => {
  const own = { agents: { mine: {} }, workflows: { ours: { steps: [SEND] } } };
  test.each([
    ["a tool", { agents: { bot: { tools: ["send"] } } }, ["inbox"], "send"],
    ["a tool to delegate", { agents: { bot: { delegate: ["send"] } } }, [], "send"],
    ["a wider pattern", { agents: { bot: { tools: ["fs.*"] } } }, ["fs.read", "fs.l*"], "fs.*"],
    ["memory by recall", { agents: { bot: { memory: { recall: 3 } } } }, [], "memory.search"],
    ["a step in an undo", flow({ value: 1, undo: [{ loop: 1, steps: [SEND] }] }), [], "send"],
    ["the operator's agent, by a pattern", flow({ agent: "mine", prompt: "Go." }), ["*"], "mine"],
    ["the operator's workflow", flow({ workflow: "ours" }), [], "ours"],
    ["the operator's workflow as a tool", { agents: { bot: { tools: ["ours"] } } }, ["o*"], "ours"],
  ])("must cover %s", async (_, manifest, grant, used) => {
    const message = await refusal(kit(manifest), { ...own, entry: { grant } });
    expect(message).toMatch(/cordon\.packs\/kit\/pack\.yaml:\d+:\d+: /);
    expect(message).toContain(`uses "${used}", which packs.kit.grant does not give it`);
  });

  test("may be a pattern", async () => {
    const files = kit({ agents: { bot: { tools: ["fs.read", "fs.l*"] } } });
    expect(await refusal(files, { entry: { grant: "fs.*" } })).toBe("It loaded.");
  });
});

describe("pack.yaml", () => {
  test.each(["policies", "models", "mcp", "credentials", "triggers", "packs", "limits"])("has no %s", async (key) => {
    expect(await refusal(kit({ [key]: {} }))).toContain(`unknown key "${key}"`);
  });

  test.each([
    [{ agents: { bot: { memory: { scope: "principal" } } } }, "cannot choose to share the memory"],
    [{ agents: { bot: { unvouched: [] } } }, 'unknown key "unvouched"'],
    [{ workflows: { flow: "../../cordon.yaml" } }, "has no file ../../cordon.yaml"],
    [{ skills: { notes: "../.." } }, "no such folder"],
    [{ version: 1 }, "Put it in quotes"],
  ])("refuses %j", async (manifest, message) => {
    expect(await refusal(kit(manifest))).toContain(message);
  });

  test("cannot name one folder over and over", async () => {
    const skills = Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`s${n}`, "."]));
    expect(await refusal(kit({ skills }, { "SKILL.md": SKILL }))).toContain("names over 200");
  });

  test("names its own entries first, and may have anchors", async () => {
    const text = `name: kit\nversion: 1.0.0\nx-one: &one { workflow: inner }
workflows: { flow: { steps: [*one, *one] }, inner: { steps: [{ value: theirs }] } }`;
    const { open } = await withPack({ "pack.yaml": text }, { workflows: { inner: { steps: [{ value: "ours" }] } } });
    expect((await (await open()).run("kit.flow")).output).toBe("theirs");
  });

  test("gets the default model, unless the operator maps its name", async () => {
    const [usual, dear] = [await modelServer(["usual"]), await modelServer(["dear"])];
    const files = kit({ agents: { bot: { model: "dear" } }, ...flow({ agent: { model: "dear" }, prompt: "Go." }) });
    for (const [models, output] of [
      [{}, "usual"],
      [{ dear: "dear" }, "dear"],
    ]) {
      const { open } = await withPack(files, {
        models: { default: usual.config, dear: dear.config },
        entry: { models },
      });
      const cordon = await open();
      for (const name of ["kit.bot", "kit.flow"])
        expect((await cordon.run(name, { prompt: "Go." })).output).toBe(output);
    }
    expect(await refusal(files, { entry: { models: { deer: "default" } } })).toContain('Did you mean "dear"?');
  });
});

test("a pack cannot have the name of a server", async () => {
  const message = await refusal(kit(), { mcp: { kit: { url: "http://127.0.0.1:1/mcp" } } });
  expect(message).toContain('"kit" is the name of a family of tools');
});

test("each pack that ships with Cordon can be put beside a configuration, granted and vouched for", async () => {
  const shipped = new URL("../../packs", import.meta.url);
  for (const name of existsSync(shipped) ? readdirSync(shipped) : []) {
    const skills = { mine: { description: "Kept.", files: {} } };
    const cwd = tempDir({ "cordon.lock": JSON.stringify({ version: 1, mcp: {}, skills }) });
    const config = { version: 1, packs: { [name]: await vendorBuiltin(cwd, name) } };
    const { packs, lock } = await loadConfig(config, { cwd, env: {} });
    expect([packs.get(name).isVouched, lock.skills]).toEqual([true, skills]);
  }
});

test("a trigger can run a pack's workflow", async () => {
  const triggers = { daily: { cron: "0 9 * * *", run: "kit.flow" } };
  expect(await refusal(kit(flow({ value: 1 })), { triggers })).toBe("It loaded.");
});
