import { CommanderError } from "commander";
import { CordonError, messageOf } from "../core/errors.ts";
import { EXIT, exitForError } from "./exit.ts";
import { failOnLostOutput } from "./output.ts";
import { buildProgram } from "./program.ts";
import type { Terminal } from "./terminal.ts";

const stackOf = (error: unknown): unknown => (error instanceof Error && error.stack) || error;

async function main(): Promise<void> {
  let opening: Promise<Terminal> | undefined;
  const terminal = (): Promise<Terminal> => (opening ??= openTerminal());
  try {
    await buildProgram(terminal, process.argv).parseAsync();
  } catch (error) {
    if (!(error instanceof CommanderError) || error.exitCode !== EXIT.ok) report(await terminal(), error);
  }
  if (!opening) return;
  // Everything is on disk by now. A tool that ignored its signal must not keep the process alive.
  await (await opening).flush();
  process.exit();
}

/** It brings the redactor, which help has no use for. */
async function openTerminal(): Promise<Terminal> {
  const terminal = new (await import("./terminal.ts")).Terminal();
  failOnLostOutput();
  // Progress that nobody reads is no reason to abandon a run.
  process.stderr.on("error", () => undefined);
  process.on("exit", () => terminal.status(undefined));
  // Node would print the error as it is, with all its properties. A rejection that nobody handles comes here too.
  process.on("uncaughtException", (error) => {
    terminal.problem(stackOf(error));
    process.exit(EXIT.failed);
  });
  return terminal;
}

function report(terminal: Terminal, error: unknown): void {
  const isCommanders = error instanceof CommanderError;
  const code = isCommanders ? "usage" : error instanceof CordonError ? error.code : "internal";
  const message = terminal.redactor.text(messageOf(error));
  if (!isCommanders) terminal.problem(process.env.CORDON_DEBUG ? stackOf(error) : error);
  // Where a verb is missing, Commander has shown the help instead.
  else if (error.code !== "commander.help") terminal.note(message);
  if (process.argv.includes("--json")) terminal.json({ error: { code, message } });
  process.exitCode = exitForError(code);
}

void main();
