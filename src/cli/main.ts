#!/usr/bin/env node
import { CommanderError } from "commander";
import { CordonError, messageOf } from "../core/errors.ts";
import { printable } from "../core/printable.ts";
import { EXIT, exitForError } from "./exit.ts";
import { buildProgram } from "./program.ts";
import { Terminal } from "./terminal.ts";

const terminal = new Terminal();
try {
  await buildProgram(terminal).parseAsync();
} catch (error) {
  const isCommanders = error instanceof CommanderError;
  if (!isCommanders || error.exitCode !== EXIT.ok) {
    const code = isCommanders ? "usage" : error instanceof CordonError ? error.code : "internal";
    const detail = process.env.CORDON_DEBUG && error instanceof Error ? error.stack : undefined;
    // Commander has said its piece already.
    if (!isCommanders) terminal.note(printable(detail ?? messageOf(error)), "red");
    if (process.argv.includes("--json")) terminal.json({ error: { code, message: messageOf(error) } });
    process.exitCode = exitForError(code);
  }
}
// Everything is on disk by now. A tool that ignored its signal must not keep the process alive.
await terminal.flush();
process.exit();
