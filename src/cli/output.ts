/** Writing to standard output, so that a failure shows. */
import type { OutputConfiguration } from "commander";
import { CordonError, codeOf, messageOf } from "../core/errors.ts";
import { EXIT } from "./exit.ts";

const { fstatSync, writeFileSync } = process.getBuiltinModule("node:fs");

const STDOUT = 1;

/** The help goes round `process.stdout`, since opening that on a pipe would add a tenth to its time. */
export const HELP_OUTPUT: OutputConfiguration = {
  getOutHelpWidth: () => (fstatSync(STDOUT).isCharacterDevice() && process.stdout.columns) || 80,
  getOutHasColors: () => false,
  writeOut(text) {
    try {
      writeFileSync(STDOUT, text);
    } catch (error) {
      if (!hasReaderGone(error)) throw lostOutput(error);
    }
  },
};

/** Output that is lost is no reason to abandon a run, but the command must not pass for a success. */
export function failOnLostOutput(): void {
  const { stdout } = process;
  if (fstatSync(STDOUT).isFile()) stdout._write = writeWhole;
  let lost: Error | undefined;
  stdout.on("error", (error) => {
    if (!hasReaderGone(error)) lost ??= error;
  });
  process.on("exit", (code) => {
    if (!lost || code === EXIT.failed) return;
    process.stderr.write(`${lostOutput(lost).message}\n`);
    process.exitCode = code || EXIT.failed;
  });
}

export function lostOutput(error: unknown): CordonError {
  const problem = `Cannot write to standard output: ${messageOf(error)}.`;
  return new CordonError("store", `${problem} Make room, or send it elsewhere.`);
}

/** As with `| head`, which did not want the rest. */
function hasReaderGone(error: unknown): boolean {
  return codeOf(error) === "EPIPE" || codeOf(error) === "ECONNRESET";
}

/** Node's own takes a write for done when only part of it has fitted on the disk. */
function writeWhole(chunk: Buffer, _encoding: string, done: (error?: Error) => void): void {
  try {
    writeFileSync(STDOUT, chunk);
    done();
  } catch (error) {
    done(error as Error);
  }
}
