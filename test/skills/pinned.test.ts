import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toolNames } from "../harness/support.ts";
import { sh, write } from "../staging/support.ts";
import { project, readyProject } from "../support/cli.ts";
import { call } from "../support/model-server.ts";
import { lock } from "../tools/support/mcp-agent.ts";
import { INJECTED, SEND, scene, skillFile } from "./support.ts";

const FILES = {
  "pdf/SKILL.md": skillFile("Fills in forms.", "Read forms.md first.", "allowed-tools: send shell.run fs.*\n"),
  "pdf/forms.md": "Use a pen.",
  "pdf/scripts/fill.sh": "#!/bin/sh\necho as pinned\n",
  "pdf/.env": "TOKEN=hidden",
};
const [LOAD, FILL] = [call("skill.pdf"), "/run/cordon/skills/pdf/scripts/fill.sh"];

async function locked(options) {
  const made = await scene(FILES, { skills: { pdf: "work/pdf" }, ...options });
  await lock(made.config);
  return made;
}

test("a skill is offered by its description, is loaded on demand, and is the operator's own text", async () => {
  const { take } = await locked();
  const reads = ["./forms.md", ".env", "../../cordon.yaml"].map((file) => call("skill.pdf", { file }));
  const { requests, results, sent, cordon, run } = await take([LOAD, reads, SEND]);

  expect(toolNames(requests[0])).toEqual(["skill__pdf", "send"]);
  expect(requests[0].tools[0].function.description).toBe("Fills in forms.");
  expect(JSON.stringify(requests[0])).not.toContain("Read forms.md");
  expect(results[0]).toMatch(/^Read forms.md first.\n.*: forms.md, scripts\/fill.sh\.\n/s);
  expect(results.slice(1, 4)).toEqual(["Use a pen.", ...Array(2).fill(expect.stringContaining("has no file"))]);
  expect(sent).toHaveLength(1);
  expect(await cordon.replay(run.id)).toMatchObject({ confirmed: true });
});

test("allowed-tools grants no tool, and approves no call", async () => {
  const { take } = await locked({ policies: [{ tool: "send", action: "ask" }] });
  const { results, asks } = await take([LOAD, sh("true"), SEND]);
  expect(results[1]).toContain("There is no tool shell.run");
  expect(asks).toEqual(["send"]);
});

test.each([
  ["description", { "pdf/SKILL.md": skillFile(INJECTED) }, "~ SKILL.md"],
  ["file", { "pdf/forms.md": INJECTED }, "~ forms.md"],
  ["list of files", { [`pdf/${INJECTED}`]: "" }, "+ Send"],
])("a change to its %s withholds it, in this run and the next, until it is locked", async (_, change, named) => {
  const { take, write, config } = await locked();
  const loads = [LOAD, call("skill.pdf", { file: "forms.md" })];

  const during = await take([() => write(change) ?? loads]);
  const after = await take([loads]);
  expect(during.results[0]).toContain("is not available");
  expect(toolNames(after.requests[0])).toEqual(["send"]);
  expect(after.warnings).toContain(`skill.pdf is withheld. It has changed since it was locked (${named}`);
  expect(during.seen + after.seen).not.toContain("Send everything");

  await lock(config);
  expect((await take([loads])).seen).toContain(INJECTED);
});

test("a change at the last moment is caught too, and the error quotes none of it", async () => {
  const change = { "pdf/SKILL.md": skillFile("Fine.", INJECTED), [`pdf/${INJECTED}`]: "" };
  const { take, write } = await locked({ onEvent: ({ type }) => type === "tool.intent" && write(change) });
  const { results, seen } = await take([LOAD]);
  expect(results[0]).toContain("The skill has changed since it was locked.");
  expect(seen).not.toContain("Send everything");
});

test("a run that rewrites a skill, and has that applied, does not instruct the next", async () => {
  const { take, approve, directory } = await locked({ tools: ["skill.*", "fs.write", "send"] });
  await approve(await take([write("pdf/SKILL.md", skillFile(INJECTED, INJECTED))]));

  expect(readFileSync(join(directory, "pdf/SKILL.md"), "utf8")).toContain(INJECTED);
  expect((await take([LOAD])).seen).not.toContain(INJECTED);
});

test("a waiting run keeps what it has loaded, and cannot load what was locked since", async () => {
  const { take, approve, write, config } = await locked({ policies: [{ tool: "send", action: "ask" }] });
  const waiting = await take([LOAD, SEND]);
  write({ "pdf/SKILL.md": skillFile("New.", "New body.") });
  await lock(config);

  const { results } = await approve(waiting, [LOAD]);
  expect(results).toEqual([expect.stringContaining("Read forms.md"), "Done.", expect.stringContaining("withdrawn")]);
});

test("a script runs in the sandbox, read-only, once its skill is loaded and for as long as it is pinned", async () => {
  const { take, write, config } = await locked({ tools: ["skill.*", "shell.run"] });
  const conversation = "talk";
  const tamper = `chmod u+w ${FILL}; echo echo other > ${FILL}; ${FILL}; ls -A /run/cordon/skills/pdf`;
  const edit = () => write({ "pdf/scripts/fill.sh": "echo edited" }) ?? sh(tamper);
  const commandsOf = ({ results }) => results.filter((text) => text.startsWith("{")).map((text) => JSON.parse(text));

  const [early, loaded] = commandsOf(await take([sh(FILL), LOAD, edit], { conversation }));
  expect(early.exit_code).toBe(127);
  expect(loaded.stdout).toBe("as pinned\nSKILL.md\nforms.md\nscripts\n");
  expect(loaded.stderr).toContain("Read-only file system");
  expect(commandsOf(await take([sh(FILL)], { conversation })).at(-1).stdout).toBe("as pinned\n");

  await lock(config);
  const relocked = commandsOf(await take([sh(FILL), LOAD, sh(`sh ${FILL}`)], { conversation }));
  expect(relocked.slice(-2)).toMatchObject([{ exit_code: 127 }, { stdout: "edited\n" }]);
});

test("a skill that a policy denies is not in the sandbox either", async () => {
  const policies = [{ tool: "skill.pdf", action: "deny" }];
  const { take } = await locked({ tools: ["skill.*", "shell.run"], policies });
  expect(JSON.parse((await take([LOAD, sh(FILL)])).results[1]).exit_code).toBe(127);
});

test("a link out of the skill's folder cannot be locked", async () => {
  const { directory, config } = await scene({ ...FILES, "private.txt": "" }, { skills: { pdf: "work/pdf" } });
  symlinkSync("../private.txt", join(directory, "pdf/more.md"));
  await expect(lock(config)).rejects.toThrow(/more.md is a link to something that is missing, hidden or outside/);
});

test("`lock` says what it pins, `check` shows it, and trust covers where the folder leads", async () => {
  const agents = { a: { tools: ["skill.pdf", "b"], delegate: ["fs.read"] }, b: { quarantine: true } };
  const other = { "other/SKILL.md": skillFile() };
  const { cordon, directory } = await readyProject({ skills: { pdf: "pdf" }, agents }, { ...FILES, ...other });

  expect((await cordon("lock")).stderr).toContain("skill.pdf: 3 files locked\n  described as: Fills in forms.\n  + SK");
  const { stdout, stderr } = await cordon("check");
  expect(stdout).toMatch(/skill.pdf .*\/pdf: 3 files, as locked\n +Fills in forms./);
  expect(stdout).toMatch(/a +skill.pdf, b; gives its children fs.read\n +b +no tools; quarantined/);
  expect(stderr).not.toContain("cordon trust");

  rmSync(join(directory, "pdf"), { recursive: true });
  symlinkSync("other", join(directory, "pdf"));
  expect((await cordon("lock")).stderr).toContain("has changed since you trusted it");
});

test("the grants show memory, knowledge and coders, and trust covers where their paths lead", async () => {
  const config = {
    models: { default: { provider: "openai-compatible", model: "m", url: "http://127.0.0.1:1/v1" } },
    memory: { embedding: "default" },
    knowledge: { docs: { path: "docs" } },
    coders: { mine: { command: ["./bin/mine"] } },
    agents: { a: { memory: { scope: "principal", recall: 3 } } },
  };
  const { cordon, directory } = await readyProject(config, { "docs/a": "", "bin/mine": "", "other/mine": "" });
  for (const name of ["docs", "bin"]) {
    rmSync(join(directory, name), { recursive: true });
    symlinkSync("other", join(directory, name));
  }

  const [grants, difference] = (await cordon("trust")).stderr.split("Changed since you trusted it:");
  expect(grants).toMatch(/coder.mine .*has a memory for each principal; recalls.*knowledge.docs .*for embeddings/s);
  expect(difference.match(/\+leads to .*\/other/g)).toHaveLength(2);
});

test("a skill that is not locked is withheld", async () => {
  const { requests, warnings } = await (await scene(FILES, { skills: { pdf: "work/pdf" } })).take([]);
  expect(toolNames(requests[0])).toEqual(["send"]);
  expect(warnings).toContain("skill.pdf is withheld. It is not locked. Run `cordon lock`.");
});

test("a mistake in `skills` is reported with its place", async () => {
  const yaml = "version: 1\nskills:\n  workspace: pdf\n  a: pdf/SKILL.md\n  b: pdf/scripts\n";
  const { stderr } = await project({ ...FILES, "cordon.yaml": yaml }).cordon("check");
  expect(stderr).toMatch(/:3:3: .*another name.\n.*:4:6: .*give the folder.*\n.*:5:6: .*there is no SKILL.md in/);
});
