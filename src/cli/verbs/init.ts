import { lstatSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { displayPath } from "../../config/load.ts";
import { attempt, CordonError, codeOf, messageOf } from "../../core/errors.ts";
import { didYouMean } from "../../core/suggest.ts";
import { trust } from "../../runtime/trust.ts";
import { EXIT } from "../exit.ts";
import { example } from "../init/example.ts";
import { starter } from "../init/starter.ts";
import { type Scaffold, STARTER, TEMPLATES } from "../init/templates.ts";
import type { Session } from "../session.ts";
import type { Terminal } from "../terminal.ts";
import { table } from "../views/table.ts";

interface InitFlags {
  model?: string;
  template?: string;
  list?: boolean;
  json?: boolean;
}

const NAMES = TEMPLATES.map(({ name }) => name);

export async function init(session: Session, { model, template, list, json }: InitFlags): Promise<number> {
  const { terminal, cwd } = session;
  if (list) {
    if (json) terminal.json(TEMPLATES);
    else terminal.print(table(TEMPLATES.map(({ name, about }) => [name, about])));
    return EXIT.ok;
  }
  const path = resolve(session.options.config ?? "cordon.yaml");
  requireAbsent([path], cwd);
  const name = template ?? (terminal.isInteractive && !model && !json ? await askWhich(terminal) : STARTER);
  if (name === undefined) return EXIT.cancelled;
  const { files, next } = scaffoldOf(session, name, path, model);

  // A home that cannot be opened is found out before anything is written.
  const home = await session.home();
  write(dirname(path), files, cwd);
  await trust(home, await session.load({ owner: "cli", config: path }));

  const written = [...files.keys()].map((file) => displayPath(join(dirname(path), file), cwd));
  if (json) terminal.json({ template: name, files: written, next: next.flatMap(({ commands }) => commands) });
  terminal.note(`Wrote ${written.join(", ")}, and trusted ${written.length > 1 ? "the configuration" : "it"}.`);
  for (const { advice, commands } of next) terminal.note([`${advice}:`, ...commands].join("\n  "));
  return EXIT.ok;
}

async function askWhich(terminal: Terminal): Promise<string | undefined> {
  terminal.note(table(TEMPLATES.map(({ name, about }, i) => [`${i + 1}`, terminal.paint("bold", name), about])));
  for (;;) {
    const typed = (await terminal.ask(`Which template? [${STARTER}] `))?.trim();
    if (typed === undefined) return undefined;
    const name = NAMES[Number(typed) - 1] ?? (typed || STARTER);
    if (NAMES.includes(name)) return name;
  }
}

function scaffoldOf(session: Session, name: string, path: string, model: string | undefined): Scaffold {
  if (name === STARTER) return starter(session, path, model);
  if (!NAMES.includes(name)) {
    const hint = didYouMean(name, NAMES) || " `cordon init --list` lists them.";
    throw new CordonError("usage", `There is no template "${name}".${hint}`);
  }
  if (model)
    throw new CordonError("usage", "--model is for the starter. Give it to `cordon run` to try an example on it.");
  return example(name, path, session.cwd);
}

/** All or nothing. No folder is reused: it could be a stranger's link, and what it leads to would be trusted. */
function write(directory: string, files: Scaffold["files"], cwd: string): void {
  const entries = [...files.keys()].map((file) => join(directory, file.split(sep)[0] as string));
  requireAbsent(entries, cwd);
  try {
    for (const [file, text] of files) {
      mkdirSync(dirname(join(directory, file)), { recursive: true });
      writeFileSync(join(directory, file), text, { flag: "wx" });
    }
  } catch (error) {
    // Then another process has made it since, and it is not ours to remove.
    if (codeOf(error) !== "EEXIST") for (const entry of entries) attempt(() => rmSync(entry, { recursive: true }));
    throw new CordonError("usage", `Cannot write in ${directory}: ${messageOf(error)}. Try another directory.`);
  }
}

function requireAbsent(paths: readonly string[], cwd: string): void {
  const taken = paths.find((path) => attempt(() => lstatSync(path)));
  if (!taken) return;
  const problem = `${displayPath(taken, cwd)} exists already, and nothing was written.`;
  throw new CordonError("usage", `${problem} Move it, or use another directory.`);
}
