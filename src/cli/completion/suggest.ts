/** What may come next in a command, by the parser's own verbs and flags. */
import type { Command, Option } from "commander";
import type { Waiting } from "../../core/run.ts";
import type { Environment } from "../../runtime/environment.ts";
import { TEMPLATES } from "../init/templates.ts";
import { configuredNames, runIds, type Suggestion, waitIds } from "./known.ts";

/** How far a command has got. */
interface Place {
  command: Command;
  argumentCount: number;
  /** A flag that has not had its value yet. */
  pending?: Option;
  /** The values so far, by their flag's long name. */
  given: Record<string, string>;
}

/** What each verb decides. */
const WAIT_KINDS: Record<string, Waiting["kind"]> = {
  approve: "approval",
  deny: "approval",
  answer: "question",
  resolve: "uncertain",
};

/** A run of quoted parts, escaped characters and plain ones. The last quote may still be open. */
const WORD = /(?:"[^"]*"?|'[^']*'?|\\.|\S)+/g;
/** A shell puts a suggestion on the line as it is, and some come from a stranger's file. */
const HARMLESS = /^[\w.=-]+$/;

export async function suggestions(program: Command, line: string, env: Environment): Promise<Suggestion[]> {
  // The added character keeps a last word that is still empty.
  const words = (`${line}_`.match(WORD) ?? []).slice(1).map((word) => word.replace(/["']/g, ""));
  const typed = words.pop()?.slice(0, -1) ?? "";
  const [lead = "", flag] = /^(--[\w-]+)=/.exec(typed) ?? [];
  const place = placeAfter(program, flag ? [...words, flag] : words);
  const all = typed.startsWith("-") && !flag ? flagsOf(place.command) : await valuesAt(place, env);
  return all
    .map(({ word, about }) => ({ word: lead + word, about }))
    .filter(({ word }) => word.startsWith(typed) && HARMLESS.test(word));
}

function placeAfter(program: Command, words: readonly string[]): Place {
  const place: Place = { command: program, argumentCount: 0, given: {} };
  for (const word of words.flatMap((word) => /^(--[\w-]+)=(.*)/.exec(word)?.slice(1) ?? word)) {
    const { command, pending } = place;
    const verb = command.commands.find((each) => each.name() === word);
    place.pending = undefined;
    if (pending) place.given[pending.name()] = word;
    else if (word.startsWith("-")) {
      place.pending = optionsOf(command).find(({ short, long, required }) => required && [short, long].includes(word));
    } else if (verb) place.command = verb;
    else place.argumentCount++;
  }
  return place;
}

function optionsOf(command: Command): Option[] {
  const help = command.createHelp();
  return [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
}

function flagsOf(command: Command): Suggestion[] {
  return optionsOf(command).map(({ long = "", description }) => ({ word: long, about: description }));
}

async function valuesAt({ command, argumentCount, pending, given }: Place, env: Environment): Promise<Suggestion[]> {
  if (pending?.argChoices) return pending.argChoices.map((word) => ({ word, about: "" }));
  if (!pending && command.commands.length > 0) {
    return command.commands.map((verb) => ({ word: verb.name(), about: verb.description() }));
  }
  const verb = command.name();
  const wanted = pending ? pending.flags : command.registeredArguments[argumentCount]?.name();
  if (wanted === "-t, --template <name>") return TEMPLATES.map(({ name, about }) => ({ word: name, about }));
  // What this machine knows is of no use for a server.
  if (given.server || env.CORDON_SERVER) return [];
  if (wanted === "run" || wanted === "--run <run>") return runIds(env);
  if (wanted === "id" && WAIT_KINDS[verb]) return waitIds(env, WAIT_KINDS[verb]);
  if (wanted === "agent") return configuredNames(env, given.config, ["agents"]);
  const takesEntry = wanted === "name" && ["run", "check", "drill"].includes(verb);
  return takesEntry ? configuredNames(env, given.config, ["agents", "workflows"]) : [];
}
