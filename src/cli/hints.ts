/** Commands that are suggested to a person, who will paste them as they are. */
import { VERBS } from "./commands.ts";

const LOCAL = Object.values(VERBS).flatMap((verbs) =>
  verbs.filter(({ isLocal }) => isLocal).map(({ usage }) => usage.replace(/ [<[].*/, "")),
);

/** How to call `cordon` so that it reaches this server. */
export function commandFor(server: string): string {
  return `cordon --server ${/^[\w:/.@%+-]+$/.test(server) ? server : `'${server.replaceAll("'", "'\\''")}'`}`;
}

/** Puts `command` in each `cordon VERB` of a message, but for the verbs that work only on this machine. */
export function withCommand(message: string, command: string): string {
  return message.replace(/`cordon ([a-z][^`]*)`/g, (whole, rest: string) =>
    LOCAL.some((verb) => `${rest} `.startsWith(`${verb} `)) ? whole : `\`${command} ${rest}\``,
  );
}
