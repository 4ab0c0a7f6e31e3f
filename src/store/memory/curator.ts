/** Memory as its operator sees it: every principal's. No tool can reach this. */
import { CordonError } from "../../core/errors.ts";
import type { HomeEvent } from "../../core/events.ts";
import { byId } from "../../core/ids.ts";
import { type Entry, hasExpired, isKnown, isLive, type Place, type Version } from "../../core/memory.ts";
import type { Database, Sql } from "../database.ts";
import { recordInHome } from "../home-chain.ts";
import type { Keyring } from "../keyring.ts";
import { type Address, Damaged, type Row, Space } from "./space.ts";
import { changing, shedCopies } from "./upkeep.ts";

export interface Filter extends Partial<Pick<Place, "principal" | "scope">> {
  /** Has a version that this run wrote. */
  run?: string;
}

export interface Listed extends Entry {
  space: string;
  address: Address;
}

/** A change that waits in quarantine. Its id stands for this very version, so what is accepted is what was shown. */
export interface Proposal {
  id: string;
  key: string;
  place: Place;
  change: Version;
  /** What it would replace. */
  present?: Version;
}

export type Ruling = "accept" | "trust" | "reject";

type Waiting = { proposal: Proposal; draft: Space; lasting: Space };
type Decided = Extract<HomeEvent, { ids: string[]; by: string }>["type"];

export class Curator {
  readonly #database: Database;
  readonly #keys: Keyring;

  constructor(database: Database, keys: Keyring) {
    this.#database = database;
    this.#keys = keys;
  }

  /** The latest first. With `all`, drafts of every kind and entries that have expired are listed too. */
  list(filter: Filter, { limit = Infinity, all = false } = {}): Promise<Listed[]> {
    return this.#database.read(async (sql) => {
      const listed: Listed[] = [];
      for (const space of await this.#spaces(sql, filter)) {
        const [{ address }, most] = [space.head, listed.length + limit];
        if (!all && address.draft && address.scope !== "run") continue;
        for await (const { number: _, ...entry } of space.entries()) {
          const isWanted = !filter.run || entry.versions.some(({ origin }) => origin.run === filter.run);
          if (isWanted && (all || !hasExpired(entry.versions[0]))) listed.push({ ...entry, space: space.id, address });
          if (listed.length >= most) break;
        }
      }
      return listed.sort((a, b) => b.versions[0].time - a.versions[0].time).slice(0, limit);
    });
  }

  /** An id may be cut short. */
  entry(id: string): Promise<Listed> {
    return this.#database.read(async (sql) => {
      const { space, entry } = await this.#find(sql, id);
      return { ...entry, space: space.id, address: space.head.address };
    });
  }

  /** The earliest first. */
  quarantine(filter: Filter = {}): Promise<Proposal[]> {
    return this.#database.read(async (sql) => (await this.#proposals(sql, filter)).map(({ proposal }) => proposal));
  }

  /** All of them, or none. Only `trust` takes a label off. */
  review(ids: readonly string[], ruling: Ruling, by: string): Promise<Proposal[]> {
    return changing(this.#database, async (sql) => {
      const waiting = await this.#proposals(sql, {});
      const all = waiting.map(({ proposal }) => proposal);
      const advice = "Its run may have changed it. See `cordon memory review`.";
      const named = ids.map((id) => only(all, id, "Nothing in quarantine", advice));
      const chosen = waiting.filter(({ proposal }) => named.includes(proposal));
      for (const { proposal, draft, lasting } of chosen) {
        const { key, change } = proposal;
        await draft.remove(key);
        // A change that came before this one may have added what it deletes.
        if (ruling === "reject" || (change.value === undefined && !isKnown(await lasting.get(key)))) continue;
        const labels = ruling === "trust" ? { ...change.labels, untrusted: [] } : change.labels;
        await lasting.put(key, { ...change, labels, decision: { kind: `${ruling}ed`, by } });
      }
      for (const { draft, lasting } of chosen) for (const space of [draft, lasting]) await space.save();
      const proposals = chosen.map(({ proposal }) => proposal);
      const type = ({ accept: "memory.accepted", trust: "memory.trusted", reject: "memory.rejected" } as const)[ruling];
      await this.#record(sql, type, proposals, by);
      return proposals;
    });
  }

  /** Makes a copy of an earlier version the present one, with the labels and the expiry that it had. */
  rollback(id: string, to: number | undefined, by: string): Promise<{ key: string; restored: Version }> {
    return changing(this.#database, async (sql) => {
      const { space, entry } = await this.#find(sql, id);
      const earlier = entry.versions.slice(1).filter((version) => !hasExpired(version));
      const restored = to === undefined ? earlier[0] : earlier.find(({ number }) => number === to);
      if (!restored || hasExpired(entry.versions[0])) {
        const advice = `\`cordon memory list ${entry.id}\` shows those that it has, and \`forget\` erases it.`;
        throw new CordonError("not_found", `${entry.id} has no earlier version${to ? ` ${to}` : ""}. ${advice}`);
      }
      await space.put(entry.key, { ...restored, decision: { kind: "restored", by } });
      await space.save();
      await this.#record(sql, "memory.rolled-back", [entry], by);
      return { key: entry.key, restored };
    });
  }

  /** Erases entries with all their versions, or whole spaces. Resolves to the entries that were named. */
  forget(ids: readonly string[], by: string): Promise<Entry[]> {
    return changing(this.#database, async (sql) => {
      const [spaces, entries] = [new Map<string, Space>(), new Map<string, Entry>()];
      const whole = ids.filter((id) => /^spc_[\da-f]{20}$/.test(id));
      for (const id of ids.filter((id) => !whole.includes(id))) {
        const { space, entry } = await this.#find(sql, id, spaces);
        await space.remove(entry.key);
        entries.set(entry.id, entry);
      }
      for (const space of spaces.values()) {
        await space.save();
        const isLeft = await sql.get("SELECT 1 FROM memory_entries WHERE space = ? LIMIT 1", space.id);
        if (!isLeft && !space.head.address.draft) await Space.drop(sql, this.#keys, space.id);
      }
      for (const id of whole) await Space.drop(sql, this.#keys, id);
      // A space that is dropped takes its key with it, which leaves nothing to open a copy.
      if (entries.size > 0) await shedCopies(sql);
      await recordInHome(sql, this.#keys, { type: "memory.forgotten", ids: [...entries.keys(), ...whole], by });
      return [...entries.values()];
    });
  }

  /** Erases what has expired. A space that is damaged is left as evidence. */
  sweep(dryRun: boolean): Promise<{ expired: number; problems: string[] }> {
    return changing(this.#database, async (sql) => {
      const statement = "SELECT DISTINCT space FROM memory_entries WHERE expires_at <= ?";
      const due = await sql.all<{ space: string }>(statement, Date.now());
      const swept = { expired: 0, problems: [] as string[] };
      for (const { space: id } of due) {
        try {
          const space = await Space.open(sql, this.#keys, id);
          swept.expired += (await space?.sweep()) ?? 0;
          if (!dryRun) await space?.save();
        } catch (error) {
          if (!(error instanceof Damaged)) throw error;
          swept.problems.push(error.message);
        }
      }
      if (due.length > 0 && !dryRun) await shedCopies(sql);
      return swept;
    });
  }

  async #spaces(sql: Sql, { principal, scope }: Filter): Promise<Space[]> {
    const spaces: Space[] = [];
    for (const { id } of await sql.all<{ id: string }>("SELECT id FROM memory_spaces")) {
      const space = (await Space.open(sql, this.#keys, id)) as Space;
      const { address } = space.head;
      if ((principal ?? address.principal) === address.principal && (scope ?? address.scope) === address.scope) {
        spaces.push(space);
      }
    }
    return spaces;
  }

  async #proposals(sql: Sql, filter: Filter): Promise<Waiting[]> {
    const targets = new Map<string, Space>();
    const found: Waiting[] = [];
    for (const draft of await this.#spaces(sql, filter)) {
      const { draft: of, ...place } = draft.head.address;
      if (!of || of.isDryRun || place.scope === "run" || (filter.run ?? of.run) !== of.run) continue;
      const opened = await Space.at(sql, this.#keys, place);
      // Two runs may have proposed changes to one place, and both must be made to the same copy of it.
      const lasting = targets.get(opened.id) ?? opened;
      targets.set(lasting.id, lasting);
      for await (const { id, number, key, versions } of draft.entries()) {
        const [change, present] = [versions[0], (await lasting.get(key))?.versions[0]];
        if (hasExpired(change)) continue;
        const proposal = { id: this.#keys.blind("qua", [id, number, change.time]), key, place, change };
        found.push({ proposal: present && isLive(present) ? { ...proposal, present } : proposal, draft, lasting });
      }
    }
    return found.reverse().sort((a, b) => a.proposal.change.time - b.proposal.change.time);
  }

  /** `spaces` are those that are open already, and may have changes. */
  async #find(sql: Sql, id: string, spaces = new Map<string, Space>()): Promise<{ space: Space; entry: Entry }> {
    const statement = "SELECT * FROM memory_entries WHERE id >= ? AND id < ? LIMIT 2";
    const rows = await sql.all<Row & { space: string }>(statement, id, `${id}z`);
    const row = only(rows, id, "No memory", "`cordon memory list` shows what there is.");
    const space = spaces.get(row.space) ?? (await Space.open(sql, this.#keys, row.space));
    if (!space) throw new Damaged(row.space, "its head is missing");
    spaces.set(space.id, space);
    const { number: _, ...entry } = space.open(row);
    return { space, entry };
  }

  async #record(sql: Sql, type: Decided, items: readonly { id: string }[], by: string): Promise<void> {
    await recordInHome(sql, this.#keys, { type, ids: items.map(({ id }) => id), by });
  }
}

function only<T extends { id: string }>(candidates: readonly T[], id: string, none: string, advice: string): T {
  const match = byId(candidates, id);
  if (!match) throw new CordonError("not_found", `${none} has the id "${id}". ${advice}`);
  return match;
}
