/** Every verb, under its heading in the help. A verb's code is loaded only when it is used. */

import { DECIDE } from "./commands/decide.ts";
import { INSPECT } from "./commands/inspect.ts";
import { PACKS } from "./commands/packs.ts";
import { RECOVER } from "./commands/recover.ts";
import { RUN } from "./commands/run.ts";
import { SERVE } from "./commands/serve.ts";
import { SET_UP } from "./commands/set-up.ts";
import { STORED_DATA } from "./commands/stored-data.ts";
import type { Verb } from "./commands/verb.ts";

/** The words that come before another verb. */
export const FAMILIES: Record<string, string> = {
  audit: "check, export and sign the journal",
  completion: "have a shell complete verbs, flags, names and ids",
  import: "convert another program's files",
  memory: "see, review and erase what agents remember",
  pack: "share agents, workflows and skills, and use those of others",
  secret: "keep secrets in the encrypted vault",
  session: "see and end sign-ins to a server",
  store: "read artifacts, back up or move the home, and change its key",
  trigger: "see and fire what starts runs by itself",
  token: "let people and programs use a server",
};

export const VERBS: Record<string, Verb[]> = {
  Run: RUN,
  Decide: DECIDE,
  Recover: RECOVER,
  Inspect: INSPECT,
  "Stored data": STORED_DATA,
  Serve: SERVE,
  "Set up": SET_UP,
  Packs: PACKS,
};
