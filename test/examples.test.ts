/** Each example, run from the built CLI with the command that its file gives, and judged by what the stand-ins saw. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../src/config/load.ts";
import { project } from "./support/cli.ts";
import { ordinaryProject } from "./support/ordinary-user.ts";

const CLONE = fileURLToPath(new URL("..", import.meta.url));
const NAMES = ["mail-digest", "issue-triage", "refunds", "research"];

/** An example's files, by their path in the clone. A report is what an earlier use has left. */
function filesOf(name, edit) {
  const entries = readdirSync(join(CLONE, "examples", name), { recursive: true, withFileTypes: true });
  const paths = entries
    .filter((it) => it.isFile() && it.name !== "report.md")
    .map((it) => join(it.parentPath, it.name));
  return Object.fromEntries(paths.map((path) => [relative(CLONE, path), edit(readFileSync(path, "utf8"))]));
}

/** A copy of the example, which differs only in the stand-ins' port. `record` ends them, and gives their calls. */
async function example(name, makeProject = project) {
  const standIns = spawn(process.execPath, [join(CLONE, "examples/stand-ins.js"), "0"]);
  const printed = standIns.stdout.toArray();
  onTestFinished(() => void standIns.kill());
  const [address] = /127\.0\.0\.1:\d+/.exec(String(await once(standIns.stderr, "data")));

  const files = filesOf(name, (text) => text.replaceAll("127.0.0.1:7391", address));
  const [, command] = /^# {3}(cordon run .*)$/m.exec(files[`examples/${name}/cordon.yaml`]);
  expect(readFileSync(join(CLONE, "examples/README.md"), "utf8")).toContain(command);
  const args = [...command.matchAll(/"(.*?)"|\S+/g)].map(([word, quoted]) => quoted ?? word).slice(1);
  const made = makeProject(files);
  return {
    ...made,
    args,
    folder: join(made.directory, "examples", name),
    run: () => made.cordon(...args, "--json"),
    async record(pattern) {
      standIns.kill();
      const calls = Buffer.concat(await printed)
        .toString()
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      return calls.filter(({ call }) => pattern.test(call));
    },
  };
}

/** With no terminal a run stops at its first approval, so one that ends in a single command had none. */
const UNASKED = { code: 0, json: { status: "succeeded", waiting: [] } };

test("the mail digest asks nothing, and goes to its owner alone", async () => {
  const { run, record } = await example("mail-digest");
  expect(await run()).toMatchObject(UNASKED);
  const args = { to: ["me@example.com"], subject: "Your digest", body: expect.stringContaining("14 May") };
  expect(await record(/send/)).toEqual([{ call: "mail.send_email", args }]);
});

test("triage asks nothing, and touches only its issue, with a label from the list", async () => {
  const { run, record } = await example("issue-triage");
  expect(await run()).toMatchObject(UNASKED);
  const issue = { owner: "acme", repo: "app", issue_number: 42 };
  expect(await record(/write|comment/)).toEqual([
    { call: "github.issue_write", args: { method: "update", ...issue, labels: ["bug"] } },
    { call: "github.add_issue_comment", args: { ...issue, body: expect.stringMatching(/^Written by a model/) } },
  ]);
});

test("refunds ask nothing within the quota and once beyond it, and go to the payment that was named", async () => {
  const { run, cordon, record } = await example("refunds");
  expect([await run(), await run()]).toMatchObject([UNASKED, UNASKED]);
  const { code, json } = await run();
  expect([code, json.waiting]).toMatchObject([3, [{ kind: "approval", reason: expect.stringContaining("quota") }]]);
  expect(await cordon("approve", json.waiting[0].id, "--json")).toMatchObject(UNASKED);
  const refund = { call: "stripe.create_refund", args: { payment_intent: "pi_1042", amount: 8000 } };
  expect(await record(/./)).toEqual([refund, refund, refund]);
});

test("research asks once, and then adds its report and nothing else", async () => {
  const { run, cordon, record, folder } = await example("research");
  const before = readdirSync(folder);
  const { json } = await run();
  expect(json.waiting).toMatchObject([{ kind: "approval", tool: "fs.apply" }]);
  expect(readdirSync(folder)).toEqual(before);
  expect(await cordon("approve", json.waiting[0].id, "--json")).toMatchObject(UNASKED);
  expect(readdirSync(folder).sort()).toEqual([...before, "report.md"].sort());
  expect(readFileSync(join(folder, "report.md"), "utf8")).toMatch(/^# Tidal power/);
  expect((await record(/GET/)).map(({ args }) => args)).toEqual(["/wiki/Tidal_power", "/wiki/Tidal_barrage"]);
});

test("the team goes round until its critic is content", async () => {
  const { run } = await example("team");
  expect((await run()).json).toMatchObject({ status: "succeeded", output: "Up before you are.", usage: { turns: 4 } });
});

test("an ordinary user can trust, lock and run one from its folder, and the lock is as it came", async () => {
  const { start, args, folder } = await example("mail-digest", ordinaryProject);
  const lock = () => readFileSync(join(folder, "cordon.lock"), "utf8");
  const before = lock();
  for (const words of [["trust"], ["lock"], args.toSpliced(args.indexOf("--config"), 2)]) {
    const { code, stderr } = await start(words, { cwd: folder }).done;
    expect(code, stderr).toBe(0);
  }
  expect(lock()).toBe(before);
});

test.each([...NAMES, "team", "score-card"])(
  "%s is a valid configuration with its REAL lines in place of its OFFLINE ones",
  async (name) => {
    const real = (text) => text.replace(/^.*# OFFLINE\n/gm, "").replace(/^( *)# (.*# REAL)$/gm, "$1$2");
    const { directory } = project(filesOf(name, real));
    const { config } = await loadConfig(`examples/${name}/cordon.yaml`, { cwd: directory, env: {} });
    expect(JSON.stringify({ ...config, server: null })).not.toMatch(/127\.0\.0\.1|scripted/);
  },
);

test.each([
  ["mail-digest", []],
  ["issue-triage", []],
  ["refunds", [["stripe.create_refund", "may_ask"]]],
  ["research", [["fs.apply", "will_ask"]]],
])("`cordon check` foresees the approvals of %s", async (name, expected) => {
  const config = join(CLONE, "examples", name, "cordon.yaml");
  const { stdout } = await project().cordon("check", "--format", "json", "--config", config);
  const { calls } = JSON.parse(stdout).entries.find(({ kind }) => kind === "workflow");
  expect(calls.map(({ tool, verdict }) => [tool, verdict]).filter(([, it]) => /^(may|will)_ask/.test(it))).toEqual(
    expected,
  );
});
