#!/usr/bin/env node
import { CommanderError } from "commander";
import { CordonError, messageOf } from "../core/errors.ts";
import { EXIT, exitForError } from "./exit.ts";
import { buildProgram } from "./program.ts";
import { Terminal } from "./terminal.ts";

const terminal = new Terminal();
const stackOf = (error: unknown): unknown => (error instanceof Error && error.stack) || error;

// Node would print the error as it is, with all its properties. A rejection that nobody handles comes here too.
process.on("uncaughtException", (error) => {
  terminal.problem(stackOf(error));
  process.exit(EXIT.failed);
});

try {
  await buildProgram(terminal).parseAsync();
} catch (error) {
  const isCommanders = error instanceof CommanderError;
  if (!isCommanders || error.exitCode !== EXIT.ok) {
    const code = isCommanders ? "usage" : error instanceof CordonError ? error.code : "internal";
    // Commander has said its piece already.
    if (!isCommanders) terminal.problem(process.env.CORDON_DEBUG ? stackOf(error) : error);
    const message = terminal.redactor.text(messageOf(error));
    if (process.argv.includes("--json")) terminal.json({ error: { code, message } });
    process.exitCode = exitForError(code);
  }
}
// Everything is on disk by now. A tool that ignored its signal must not keep the process alive.
await terminal.flush();
process.exit();
