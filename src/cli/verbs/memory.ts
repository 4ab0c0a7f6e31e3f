import { CordonError } from "../../core/errors.ts";
import { quoted } from "../../core/printable.ts";
import type { Filter, Proposal, Ruling } from "../../store/memory/curator.ts";
import { EXIT } from "../exit.ts";
import { pick } from "../menu.ts";
import type { Session } from "../session.ts";
import { countedEntries, entryJson, proposalJson, showEntries, showEntry, showProposal } from "../views/memory.ts";
import { counted } from "../views/usage.ts";

type Flags = Filter & { json?: boolean };

const ALL = Number.MAX_SAFE_INTEGER;

const RULINGS: Record<string, [label: string, Ruling | "later"]> = {
  y: ["accept, still untrusted", "accept"],
  t: ["accept as your own words", "trust"],
  n: ["reject", "reject"],
  l: ["decide later", "later"],
};

export async function list(session: Session, id: string | undefined, flags: Flags & { limit?: number }): Promise<void> {
  const { terminal } = session;
  if (id !== undefined) {
    const entry = await session.call("GET /v1/memories/:id", { id });
    return flags.json ? terminal.json(entryJson(entry)) : terminal.print(showEntry(entry, terminal.paintOut));
  }
  const filter = filterOf(flags);
  const limit = flags.limit ?? (flags.json ? ALL : 50);
  const [entries, waiting] = [
    await session.call("GET /v1/memories", { ...filter, limit }),
    await session.call("GET /v1/quarantine", filter),
  ];
  if (flags.json) terminal.json(entries.map(entryJson));
  else if (entries.length === 0) terminal.note("There are no memories.");
  else terminal.print(showEntries(entries, terminal.paintOut));
  if (entries.length === limit && !flags.limit) terminal.note(`These are the latest ${limit}. --limit shows more.`);
  if (waiting.length > 0) {
    session.hint(`${counted(waiting.length, "change")} in quarantine. See \`cordon memory review\`.`, "yellow");
  }
}

export async function review(
  session: Session,
  ids: string[],
  flags: Flags & Partial<Record<Ruling, boolean>>,
): Promise<void> {
  const { terminal } = session;
  const filter = filterOf(flags, ids);
  const ruling = (["trust", "accept", "reject"] as const).find((name) => flags[name]);
  if (ruling) {
    // Only what a person has named is let in. More may have arrived since they looked.
    if (ids.length === 0 && (ruling !== "reject" || !isNarrowed(filter))) {
      const or = ruling === "reject" ? ", or give --run, --principal or --scope" : "";
      throw new CordonError("usage", `Name the changes to ${ruling}${or}. \`cordon memory review\` lists them.`);
    }
    const named = ids.length > 0 ? ids : (await session.call("GET /v1/quarantine", filter)).map(({ id }) => id);
    const decided = await session.call("POST /v1/quarantine", { ids: named, ruling });
    if (flags.json) terminal.json(decided.map(proposalJson));
    return terminal.note(outcomeOf(ruling, decided.length));
  }
  const isNamed = ({ id }: Proposal): boolean => ids.length === 0 || ids.some((given) => id.startsWith(given));
  const waiting = (await session.call("GET /v1/quarantine", filter)).filter(isNamed);
  if (flags.json) return terminal.json(waiting.map(proposalJson));
  if (waiting.length === 0) return terminal.note(`Nothing ${ids.length > 0 ? "with that id " : ""}is in quarantine.`);
  if (terminal.isInteractive) return askAboutEach(session, waiting);
  terminal.print(waiting.map((proposal) => showProposal(proposal, terminal.paintOut)).join("\n\n"));
  session.hint("\nDecide with `cordon memory review ID` and --accept, --trust or --reject.");
}

export async function rollback(session: Session, id: string, flags: { to?: number; json?: boolean }): Promise<void> {
  const { key, restored } = await session.call("POST /v1/memories/:id/rollback", { id, to: flags.to });
  if (flags.json) session.terminal.json({ key, restored: restored.number });
  session.terminal.note(`${quoted(key)} is as it was in version ${restored.number}.`);
}

export async function forget(session: Session, ids: string[], flags: Flags & { yes?: boolean }): Promise<number> {
  const { terminal } = session;
  const filter = filterOf(flags, ids);
  if (ids.length === 0 && !isNarrowed(filter)) {
    throw new CordonError("usage", "Name the memories to forget, or give --run, --principal or --scope.");
  }
  const matches = ids.length > 0 ? [] : await session.call("GET /v1/memories", { ...filter, all: true, limit: ALL });
  if (matches.length > 0 && !flags.yes) {
    const what = `${countedEntries(matches.length)}, with every version`;
    if (!terminal.isInteractive) throw new CordonError("usage", `That would erase ${what}. Pass --yes to go ahead.`);
    if (!(await terminal.confirm(`Erase ${what}?`))) return EXIT.cancelled;
  }
  const { forgotten, runs, scrubbed, caveat } = await session.call("POST /v1/memories/forget", { ids, ...filter });
  if (flags.json) terminal.json({ forgotten, runs, scrubbed, caveat });
  terminal.note(`Erased ${countedEntries(forgotten.length)}.`);
  if (runs.length > 0) {
    const writers = runs.length > 3 ? counted(runs.length, "run") : runs.join(", ");
    session.hint(`The text is still in the journal of ${writers}, and of any run that read it. See \`cordon gc RUN\`.`);
  }
  if (caveat) terminal.note(caveat);
  if (scrubbed || caveat) return EXIT.ok;
  session.hint("Another process is reading the database, so bytes may remain. Run `cordon gc`.", "red");
  return EXIT.failed;
}

async function askAboutEach(session: Session, waiting: readonly Proposal[]): Promise<void> {
  const { terminal } = session;
  for (const { id } of waiting) {
    // An earlier answer may have changed what this one would replace.
    const proposal = (await session.call("GET /v1/quarantine", {})).find((other) => other.id === id);
    if (!proposal) continue;
    terminal.note(`\n${showProposal(proposal, terminal.paint)}\n`);
    const ruling = await pick(terminal, RULINGS);
    if (ruling === undefined) return;
    if (ruling === "later") continue;
    const decided = await session.call("POST /v1/quarantine", { ids: [id], ruling });
    terminal.note(outcomeOf(ruling, decided.length));
  }
}

function outcomeOf(ruling: Ruling, count: number): string {
  const changes = counted(count, "change");
  return {
    accept: `Accepted ${changes}. A run that reads what was accepted has read untrusted text.`,
    trust: `Accepted ${changes}, as trusted.`,
    reject: `Rejected ${changes}.`,
  }[ruling];
}

function filterOf({ principal, scope, run }: Filter, ids: string[] = []): Filter {
  if (ids.length > 0 && isNarrowed({ principal, scope, run })) {
    throw new CordonError("usage", "Give ids or a filter, not both.");
  }
  return { principal, scope, run };
}

function isNarrowed(filter: Filter): boolean {
  return Object.values(filter).some((value) => value !== undefined);
}
