/** An entry of the table of verbs, and the flags that several share. */
import { InvalidArgumentError, Option } from "commander";
import type { Session } from "../session.ts";

/** Gets the positional arguments and then the options. Resolves to the exit code, unless that is 0. */
type Handler = (session: Session, ...args: never[]) => Promise<unknown>;

export interface Verb {
  usage: string;
  about: string;
  example: string;
  options?: Option[];
  /** It works on this machine's files, so it cannot be sent to a server. */
  isLocal?: true;
  /** For a verb that can take long: what a terminal shows meanwhile. */
  doing?: string;
  load(): Promise<Handler>;
}

export function flag(flags: string, about: string): Option {
  return new Option(flags, about);
}

export function repeated(flags: string, about: string): Option {
  return flag(flags, about).argParser((value, earlier: string[] = []) => [...earlier, value]);
}

export const json: Option = flag("--json", "print JSON");
export const quiet: Option = flag("-q, --quiet", "show no progress");
export const paths: Option = repeated("--path <path>", "only the changes at or below this path of the workspace");
export const include: Option = repeated("--include <pattern>", "take these files though git ignores them");
export const inputs: Option = repeated("-i, --input <key=value>", "an input; JSON unless its schema says string");
export const model: Option = flag("-m, --model <model>", "PROVIDER/NAME, or an entry of models");

export function count(value: string): number {
  if (/^[1-9]\d{0,8}$/.test(value)) return Number(value);
  throw new InvalidArgumentError("It must be a whole number above zero.");
}

export function port(value: string): number {
  if (/^\d{1,5}$/.test(value) && Number(value) <= 65_535) return Number(value);
  throw new InvalidArgumentError("It must be a whole number, up to 65535.");
}
