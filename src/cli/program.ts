/** From the table of verbs to a parser that runs them. */
import { Command, type CommanderError } from "commander";
import { CordonError } from "../core/errors.ts";
import { VERSION } from "../core/version.ts";
import type { Verb } from "./commands/verb.ts";
import { FAMILIES, VERBS } from "./commands.ts";
import { nameOf, withCommand } from "./hints.ts";
import { HELP_OUTPUT } from "./output.ts";
import type { Terminal } from "./terminal.ts";

/** Given the words that will be parsed, it only lists the verbs that are not among them, which is quicker. */
export function buildProgram(openTerminal: () => Promise<Terminal>, words?: readonly string[]): Command {
  const program = new Command("cordon")
    .description("Runs AI agents without trusting the model.")
    .version(VERSION)
    .option("-c, --config <file>", "use this cordon.yaml, and trust it")
    .option("--env-file <file>", "read environment variables from this file")
    .option("-s, --server <url>", "use this server, after `login` or with CORDON_TOKEN; also CORDON_SERVER")
    .addHelpText("after", "\nExamples:\n  cordon demo\n  cordon init\n  cordon run --help")
    .configureHelp({ showGlobalOptions: true, subcommandTerm })
    // Its errors quote the arguments, so they are left to the caller, who redacts them.
    .configureOutput({ ...HELP_OUTPUT, outputError: () => undefined })
    .exitOverride(advising("`cordon --help` lists the verbs."));

  const families = new Map<string, Command>();
  for (const [group, verbs] of Object.entries(VERBS)) {
    program.commandsGroup(`${group}:`);
    for (const verb of verbs) {
      const [first = "", ...rest] = verb.usage.split(" ");
      if (FAMILIES[first] && !families.has(first)) families.set(first, addFamily(program, first, verb));
      const family = families.get(first);
      if (!words || words.includes(first)) {
        define(family?.command(rest.join(" ")) ?? program.command(verb.usage), verb, openTerminal);
      } else if (!family) program.command(verb.usage).description(verb.about);
    }
  }
  return program;
}

function addFamily(program: Command, name: string, { example }: Verb): Command {
  return program
    .command(name)
    .description(FAMILIES[name] as string)
    .addHelpText("after", showExample(example))
    .exitOverride(advising(`\`cordon ${name} --help\` lists its verbs.`));
}

function define(command: Command, verb: Verb, openTerminal: () => Promise<Terminal>): void {
  const { about, example, options = [], isLocal } = verb;
  for (const option of options) command.addOption(option);
  command
    .description(about)
    .addHelpText("after", showExample(example))
    .exitOverride(advising(`For example: cordon ${example}\n\`cordon ${nameOf(verb)} --help\` says more.`))
    .action(async () => {
      if (isLocal && command.optsWithGlobals().server)
        command.error(`error: ${nameOf(verb)} cannot be sent to a server.`);
      await perform(command, verb, await openTerminal());
    });
}

async function perform(command: Command, { isLocal, doing, load }: Verb, terminal: Terminal): Promise<void> {
  const [{ Session }, handler] = await Promise.all([import("./session.ts"), load()]);
  const session = new Session(terminal, command.optsWithGlobals(), !isLocal);
  const args = [...command.processedArgs, command.opts()] as never[];
  terminal.status(doing);
  try {
    process.exitCode = (await handler(session, ...args)) as number | undefined;
  } catch (error) {
    if (error instanceof CordonError) error.message = withCommand(error.message, session.command);
    await session.learnSecrets();
    throw error;
  } finally {
    terminal.status(undefined);
    await session.close();
  }
}

/** Commander's own adds "[options]", which nearly every verb has. */
function subcommandTerm(command: Command): string {
  const args = command.registeredArguments.map((argument) => {
    const name = argument.name() + (argument.variadic ? "..." : "");
    return argument.required ? `<${name}>` : `[${name}]`;
  });
  return [command.name(), ...args].join(" ");
}

function showExample(example: string): string {
  return `\nExample:\n  cordon ${example}`;
}

/** Commander says what is wrong, and this adds what to do next. */
function advising(advice: string): (error: CommanderError) => never {
  return (error) => {
    error.message += `\n${advice}`;
    throw error;
  };
}
