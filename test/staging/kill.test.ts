import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { IS_THOROUGH, sampled } from "../support/thorough.ts";
import { bash, snapshot } from "./support.ts";

const preload = (name) => `--import=${new URL(`../support/${name}.js`, import.meta.url)}`;
const START = "find . -mindepth 1 -delete; mkdir d; echo one > a; echo 2 > d/b; echo 3 > c";

/** `calls` are made one a turn by a scripted model. */
function coder(calls) {
  const made = project({ "../script.yaml": [...calls.map(([tool, args]) => ({ calls: [{ tool, args }] })), "Done."] });
  const reset = () => bash(made.directory, START) || snapshot(made.directory);
  const latest = async () => (await made.cordon("runs", "-n", "1", "--json")).json[0];
  return { ...made, reset, latest, run: ["run", "coder", "Go.", "--model", "scripted/../script.yaml", "--json"] };
}

/** Kills `command()` at each of its steps in turn, or at every third, calling `recover` after each. */
async function sweep({ start }, variable, command, recover) {
  for (let step = 1; ; step += IS_THOROUGH ? 1 : 3) {
    const { signal } = await start(await command(), { env: variable(step) }).done;
    if (signal !== "SIGKILL") return step - 1;
    await recover();
  }
}
const atFileChange = (under) => (step) => ({
  NODE_OPTIONS: preload("kill-at-file-change"),
  KILL_AT: `${step} ${under}`,
});

const EDITS = [
  ["fs.edit", { path: "a", old: "one", new: "one one" }],
  ["fs.move", { from: "a", to: "d/a" }],
];

test("killed at any change to its view, a run makes each edit once", async () => {
  const made = coder(EDITS);
  made.reset();
  const kills = await sweep(
    made,
    atFileChange(`${made.home}-views`),
    () => made.run,
    async () => {
      const { id } = await made.latest();
      const { json, stderr } = await made.cordon("resume", id, "--json");
      expect(stderr).not.toContain("✗");
      expect(json.waiting[0].args.changes).toMatchObject([{ path: "a" }, { path: "d/a", after: { size: 8 } }]);
    },
  );
  expect(kills).toBeGreaterThan(6);
});

test.each(sampled(1, ["resume", "undo"]))(
  "killed at any change to the workspace, an apply is finished or reversed by `%s`",
  async (verb) => {
    const made = coder([["shell.run", { command: "echo 1 > a; rm -r c d; mkdir c; echo 4 > c/e; ln -s a d" }]]);
    let before;
    const approve = async () => {
      before = made.reset();
      return ["approve", (await made.cordon(...made.run)).json.waiting[0].id];
    };
    const kills = await sweep(made, atFileChange(made.directory), approve, async () => {
      expect(await made.cordon(verb, (await made.latest()).id)).toMatchObject({ code: 0 });
      const after = { a: "644 1\n", c: "directory", "c/e": "644 4\n", d: "→ a" };
      expect(snapshot(made.directory)).toEqual(verb === "resume" ? after : before);
    });
    expect(kills).toBeGreaterThan(6);
  },
);

test("an apply that was killed and then undone is not made again by `resume`", async () => {
  const made = coder(EDITS);
  const before = made.reset();
  const { id, waiting } = (await made.cordon(...made.run)).json;
  await made.start(["approve", waiting[0].id], { env: atFileChange(made.directory)(2) }).done;
  await made.cordon("undo", id);
  expect(await made.cordon("resume", id)).toMatchObject({ code: 1, stderr: expect.stringContaining("were undone") });
  expect(snapshot(made.directory)).toEqual(before);
});

test("a command that a kill interrupts is not run again, and what came before it is kept", async () => {
  const slow = "echo once >> ~/log; touch ~/started; sleep 600";
  const made = coder([EDITS[0], ["shell.run", { command: slow }], ["shell.run", { command: "cat a ~/log" }]]);
  const before = made.reset();
  const { child, done } = made.start(made.run);
  await expect.poll(() => bash(made.root, "find . -name started")).not.toBe("");
  child.kill("SIGKILL");
  await done;
  expect([snapshot(made.directory), readdirSync(made.directory)]).toEqual([before, ["a", "c", "d"]]);

  const { id } = await made.latest();
  expect((await made.cordon("diff", id)).stdout).toContain("+one one");
  expect(await made.cordon("resume", id)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("was interrupted"),
  });
  expect((await made.cordon("show", id)).stdout).toContain('"stdout":"one one\\nonce\\n"');
});
