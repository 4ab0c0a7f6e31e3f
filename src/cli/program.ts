/** From the table of verbs to a parser that runs them. */
import { Command } from "commander";
import { CordonError } from "../core/errors.ts";
import { VERSION } from "../core/version.ts";
import { FAMILIES, VERBS } from "./commands.ts";
import { withCommand } from "./hints.ts";
import type { Terminal } from "./terminal.ts";

export function buildProgram(openTerminal: () => Promise<Terminal>): Command {
  const program = new Command("cordon")
    .description("Runs AI agents without trusting the model.")
    .version(VERSION)
    .option("-c, --config <file>", "use this cordon.yaml, and trust it")
    .option("--env-file <file>", "read environment variables from this file")
    .option("-s, --server <url>", "use this server, after `login` or with CORDON_TOKEN; also CORDON_SERVER")
    .configureHelp({ showGlobalOptions: true })
    // Its errors quote the arguments, so they are left to the caller, who redacts them.
    .configureOutput({ outputError: () => undefined })
    .exitOverride();

  for (const [group, verbs] of Object.entries(VERBS)) {
    program.commandsGroup(`${group}:`);
    for (const { usage, about, example, options = [], isLocal, load } of verbs) {
      const command = place(program, usage).description(about).addHelpText("after", `\nExample:\n  cordon ${example}`);
      for (const option of options) command.addOption(option);
      command.action(async (...args: unknown[]) => {
        const terminal = await openTerminal();
        const [{ Session }, handler] = await Promise.all([import("./session.ts"), load()]);
        if (isLocal && program.opts().server) command.error(`error: ${command.name()} cannot be sent to a server.`);
        const session = new Session(terminal, program.opts(), !isLocal);
        try {
          process.exitCode = (await handler(session, ...(args.slice(0, -1) as never[]))) as number | undefined;
        } catch (error) {
          if (error instanceof CordonError) error.message = withCommand(error.message, session.command);
          await session.learnSecrets();
          throw error;
        } finally {
          await session.close();
        }
      });
    }
  }
  return program;
}

function place(program: Command, usage: string): Command {
  const [first = "", ...rest] = usage.split(" ");
  const about = FAMILIES[first];
  if (!about) return program.command(usage);
  const family = program.commands.find((command) => command.name() === first) ?? program.command(first);
  return family.description(about).command(rest.join(" "));
}
