/** Commands that are suggested to a person, who will paste them as they are. */
import type { Verb } from "./commands/verb.ts";
import { VERBS } from "./commands.ts";

/** Its one or two words, without its arguments. */
export function nameOf({ usage }: Verb): string {
  return usage.replace(/ [<[].*/, "");
}

export function forShell(word: string): string {
  return /^[\w:/.@%+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Puts `command` in each `cordon VERB` of a message, but for the verbs that work only on this machine. */
export function withCommand(message: string, command: string): string {
  const local = Object.values(VERBS).flatMap((verbs) => verbs.filter(({ isLocal }) => isLocal).map(nameOf));
  return message.replace(/`cordon ([a-z][^`]*)`/g, (whole, rest: string) =>
    local.some((verb) => `${rest} `.startsWith(`${verb} `)) ? whole : `\`${command} ${rest}\``,
  );
}
