import { expect, test } from "vitest";
import { readyProject } from "../support/cli.ts";
import { call, modelServer } from "../support/model-server.ts";
import { atTerminal } from "../support/terminal.ts";

const TERM = { TERM: "xterm" };
const ERASE = "\r\u001b[2K";

/** The lines that are on the screen in the end. */
const leftOn = (screen) => screen.split("\r\n").map((line) => line.split(ERASE).at(-1));

test("a terminal is told what a run waits for and for how long, and that leaves no trace", async () => {
  const model = await modelServer(async ({ turn }) => {
    if (turn > 0) return "Done.";
    await answer(/Waiting for openai-compatible\/test… \d+s/, "");
    return call("user.ask", { question: "Which?" });
  });
  const project = await readyProject(
    { models: { default: model.config }, agents: { a: { tools: ["user.ask"] } } },
    {},
    TERM,
  );
  const { answer, done } = atTerminal(project, "run", "a", "Go.");
  await expect.poll(() => model.requests).toHaveLength(1);
  await answer("Your answer", "This.\r");
  const { code, screen } = await done;

  expect([code, screen]).toEqual([0, expect.stringContaining("Calling user.ask…")]);
  expect(leftOn(screen)).toContain("Done.");
  expect(leftOn(screen).join("\n")).not.toContain("…");
});

test("long work says what it is at a terminal, and nothing in a pipe", async () => {
  const project = await readyProject({}, {}, TERM);
  const { screen } = await atTerminal(project, "audit", "verify").done;
  expect(screen).toContain("Verifying…");
  expect(leftOn(screen)).toEqual([expect.stringMatching(/^Verified /), ""]);
  expect(await project.cordon("audit", "verify")).toMatchObject({ code: 0, stderr: "" });
});
