import { lstatSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { passageOf } from "../../src/config/passage.ts";
import { served } from "./support.ts";

const NEW = "# Mine.\nsteps:\n  - value: |\n      Two spaces.  \n";

test.each([
  [
    "four spaces",
    "a: 1\nworkflows:\n    w: # Key.\n        steps: {value: 1}\n\n# Next.\nb: [ 1 ]\n",
    "steps: {value: 1}\n",
  ],
  [
    "comments within",
    "workflows:\n  w:\n    # One.\n    steps:\n    - value: 1\n    # Two.\n  # Of v.\n  v: v.yaml\n",
    "# One.\nsteps:\n- value: 1\n# Two.\n",
  ],
  ["no such workflow", "workflows:\n  v: v.yaml # Here.\nb: [ 1 ]", ""],
  ["an empty section", "workflows:\nb: [ 1 ]\n", ""],
  ["no section", "---\nb: [ 1 ] # Last.\n...\n", ""],
])("a workflow is put back in a file with %s, and every other line stays", (_, file, own) => {
  const { text, replaced } = passageOf(file, "w");
  const [before, after] = [parse(file), replaced(NEW)];
  expect(text).toBe(own);
  expect(parse(after)).toEqual({ ...before, workflows: { ...before.workflows, w: parse(NEW) } });
  const others = file.split("\n").filter((line) => !own.includes(line.trim()));
  expect(after.split("\n")).toEqual(expect.arrayContaining(others));
  expect(passageOf(after, "w").text).toBe(NEW);
});

test.each([
  '{ "b": [1], "workflows": { "w": { "steps": [{ "value": 1 }] } } }',
  "b: [1]\nworkflows: {}\n",
  "x-w: &w { steps: [{ value: 1 }] }\nworkflows:\n  w: *w\n",
])("so is one in %j", (file) => {
  const { text, replaced } = passageOf(file, "w");
  expect(parse(text) ?? undefined).toEqual(parse(file).workflows.w);
  expect(parse(replaced(NEW))).toEqual({ ...parse(file), workflows: { w: parse(NEW) } });
});

const FILE = `\uFEFFversion: 1
workflows:
  w:
    steps:
      - value: &home ada@example.com
  outer:
    steps: { workflow: w }
policies:
  - { tool: fs.write, action: allow, pin: { to: *home } }
`.replaceAll("\n", "\r\n");

async function editing() {
  const scene = await served();
  const [ada, path] = [await scene.as("ada", "operator"), `${scene.directory}/served.yaml`];
  scene.write({ "served.yaml": FILE });
  await ada.call("POST /v1/reload", {});
  const draft = (text, id = "w") => ada.call("POST /v1/workflows/:id/draft", { id, text });
  const save = async (text, digest) =>
    ada.send("PUT /v1/workflows/w", { text, digest: digest ?? (await draft(text)).digest });
  return { scene, ada, path, draft, save, file: () => readFileSync(path, "utf8") };
}

test("a save is of the diff that was shown, keeps the file's manner, is recorded, and is in force at once", async () => {
  const { scene, ada, path, draft, save, file } = await editing();
  renameSync(path, `${path}.real`);
  symlinkSync(`${path}.real`, path);
  const { text } = await ada.call("GET /v1/workflows/:id", { id: "w" });
  const [broken, next] = [await draft(`${text}  - tool: fs.raed\n`), `${text}  - value: 2\n`];
  expect(broken).toMatchObject({ report: { ok: false }, places: [{ line: 3, column: 11 }] });
  expect((await save(`${text}  - tool: fs.raed\n`)).json.detail).toContain('Did you mean "fs.read"');
  const { diff, digest } = await draft(next);
  expect(diff.filter((line) => /^[-+]/.test(line))).toEqual(["+      - value: 2"]);
  expect((await save(`${text}  - value: 3\n`, digest)).status).toBe(409);
  expect(file()).toBe(FILE);

  expect((await save(next, digest)).status).toBe(200);
  expect([file(), lstatSync(path).isSymbolicLink()]).toEqual([
    FILE.replace("  outer", "      - value: 2\r\n  outer"),
    true,
  ]);
  expect((await ada.run("w")).output).toBe(2);
  expect(await scene.chain("workflow")).toMatchObject([{ type: "workflow.saved", name: "w", by: "ada", digest }]);
});

test("a save changes nothing but its workflow, whatever its text", async () => {
  const { scene, save, file } = await editing();
  const own = "steps:\n  - value: &home ada@example.com\n";
  scene.write({ "other.yaml": "steps: { value: 1 }" });
  const refusals = {
    [own.replace("ada@example.com", '"*@*"')]: "through an anchor",
    [`${own}policies: [{ action: allow }]`]: 'unknown key "policies"',
    [`${own}\rmcp: { x: { url: "http://127.0.0.1:1" } }`]: 'unknown key "mcp"',
    [`${own}---\nversion: 1`]: "has an error",
    "&home other.yaml": "a mapping with steps",
    // This is valid by itself, and breaks the workflow that runs it.
    [`inputs: { n: { type: number } }\n${own}`]: "old configuration is still in force",
  };
  for (const [text, why] of Object.entries(refusals)) {
    const { status, json } = await save(text);
    expect([status >= 400, json.detail, file()]).toEqual([true, expect.stringMatching(why), FILE]);
  }
  scene.write({ "served.yaml": `${FILE}  - { action: allow }\r\n` });
  expect((await save(`${own}  - value: 2`)).json.detail).toContain("has changed since the server read it");
});

test("a file that was found stays trusted after a save", async () => {
  const scene = await served();
  scene.write({ "cordon.yaml": "version: 1\n" });
  const cordon = (...args) => scene.start(args).done;
  await cordon("trust");
  const { output } = scene.start(["serve", "--port", "0", "--no-link"]);
  await expect.poll(() => output.stdout).toBeTruthy();
  scene.url = output.stdout.trim();
  const ada = await scene.as("ada", "operator");
  const { digest } = await ada.call("POST /v1/workflows/:id/draft", { id: "w", text: NEW });
  await ada.call("PUT /v1/workflows/:id", { id: "w", text: NEW, digest });
  expect(await cordon("run", "w")).toMatchObject({ code: 0, stdout: "Two spaces.  \n" });
});

test("a pack's workflow can be read and checked, and not changed", async () => {
  const scene = await served();
  const inline = "steps:\n  - value: 1 # Theirs.\n";
  scene.write({
    "kit/pack.yaml": `name: kit\nversion: 1.0.0\nworkflows:\n  filed: ./f.yaml\n  inline:\n${inline.replace(/^(?=.)/gm, "    ")}`,
    "kit/f.yaml": "steps: { workflow: inline }\n",
  });
  expect(await scene.cordon("pack", "add", "kit", "--yes")).toMatchObject({ code: 0 });
  const ada = await scene.as("ada", "operator");
  await ada.call("POST /v1/reload", {});
  const read = (id) => ada.call("GET /v1/workflows/:id", { id });
  expect([await read("kit.inline"), await read("kit.filed")]).toEqual([
    { file: "cordon.packs/kit/pack.yaml", text: inline, pack: "kit" },
    { file: "cordon.packs/kit/f.yaml", text: "steps: { workflow: inline }\n", pack: "kit" },
  ]);
  await expect(read("kit.none")).rejects.toMatchObject({ code: "not_found" });

  for (const [text, ok] of [
    [inline, true],
    [`${inline}  - value: 2\n`, false],
  ]) {
    const { report, digest } = await ada.call("POST /v1/workflows/:id/draft", { id: "kit.inline", text });
    expect(report.ok).toBe(ok);
    const { status, json } = await ada.send("PUT /v1/workflows/kit.inline", { text, digest });
    expect([status, json.detail]).toEqual([409, expect.stringContaining("cordon pack update kit")]);
  }
});
