import { importChatDev } from "../../chatdev/import.ts";
import { displayPath } from "../../config/load.ts";
import { CordonError } from "../../core/errors.ts";
import { visible } from "../../core/printable.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import { counted } from "../views/usage.ts";

interface Options {
  out: string;
  var?: string[];
  force?: boolean;
  json?: boolean;
}

export async function importChatdev({ terminal, cwd, env }: Session, file: string, options: Options): Promise<number> {
  const overrides = Object.fromEntries((options.var ?? []).map(assignment));
  const { path, notes } = await importChatDev(file, options.out, { cwd, env, overrides }, options.force);
  if (options.json) terminal.json({ path, notes });
  else for (const { where, message } of notes) terminal.note(visible(`${where}: ${message}`));
  const next = "Read it. Then, in its folder: cordon trust, cordon check, cordon run main -i task=TEXT";
  terminal.note(`Wrote ${displayPath(path, cwd)}, with ${counted(notes.length, "note")}. ${next}`);
  return EXIT.ok;
}

function assignment(text: string): [name: string, value: string] {
  const [, name, value = ""] = /^(\w+)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new CordonError("usage", "--var takes NAME=VALUE.");
  return [name, value];
}
