import { createHmac, createSecretKey, hkdfSync, type KeyObject } from "node:crypto";
import { attempt, CordonError } from "../core/errors.ts";
import { KEY_BYTES, seal, unseal } from "../secrets/cipher.ts";
import type { MasterKey } from "../secrets/master-key.ts";
import { Chain, HOME_CHAIN } from "./chain.ts";
import type { Database, Sql } from "./database.ts";

/**
 * The master key seals only the home's key, each run's key and the operator's records. Changing it therefore rewrites
 * no event, and dropping a run's key erases its content while its chain still verifies.
 */
export class Keyring {
  /** Encrypts the home's chain. */
  readonly homeKey: Buffer;
  /** Tells this home, and its copies, from any other. It is no secret. */
  readonly homeId: string;
  /** Of the key that signs checkpoints and receipts. */
  readonly signingSeed: Buffer;
  readonly #root: Buffer;
  readonly #hashKey: KeyObject;
  readonly #nameKey: KeyObject;
  readonly #reload: () => Promise<MasterKey[]>;
  /** The master key, and the home's key as it was wrapped when that was last seen to open it. */
  #known: { master: MasterKey; wrapped: Buffer };
  /** The one before. In a cluster, a read that began before a rotation may go on after a later one has seen it. */
  #former: { master: MasterKey; wrapped: Buffer } | undefined;
  #lockout: CordonError | undefined;

  /** `reload` gives the keys to try once another process has rotated the master key. */
  constructor(master: MasterKey, wrapped: Buffer, reload: () => Promise<MasterKey[]>) {
    const root = unwrapKey(master.key, HOME_CHAIN, wrapped) as Buffer;
    const derive = (purpose: string): Buffer => Buffer.from(hkdfSync("sha256", root, "", purpose, KEY_BYTES));
    this.#root = root;
    this.homeKey = derive("cordon home data");
    this.homeId = derive("cordon home id").toString("hex");
    this.signingSeed = derive("cordon signing");
    this.#hashKey = createSecretKey(derive("cordon chains"));
    this.#nameKey = createSecretKey(derive("cordon names"));
    this.#reload = reload;
    this.#known = { master, wrapped };
  }

  /** The master key as of its last use. */
  get lastMaster(): MasterKey {
    return this.#known.master;
  }

  /** Why this process cannot use the master key that is in force, if it has tried and could not. */
  get lockout(): CordonError | undefined {
    return this.#lockout;
  }

  chain(id: string): Chain {
    return new Chain(id, this.#hashKey);
  }

  /** An id that is always the same for these parts, and that confirms no guess at them. */
  blind(prefix: string, parts: readonly unknown[]): string {
    return `${prefix}_${createHmac("sha256", this.#nameKey).update(JSON.stringify(parts)).digest("hex").slice(0, 20)}`;
  }

  /** The master key that is in force in this transaction. Nothing is sealed or opened with any other. */
  async master(sql: Sql): Promise<Buffer> {
    const wrapped = (await wrappedHomeKey(sql)) as Buffer;
    const seen = [this.#known, this.#former].find((it) => it?.wrapped.equals(wrapped));
    if (seen) return seen.master.key;
    const master = keyThatOpens(wrapped, await this.#reload());
    if (!master || !unwrapKey(master.key, HOME_CHAIN, wrapped)?.equals(this.#root)) {
      this.#lockout = new CordonError(
        "store",
        master
          ? "Another home has been copied into the store since this process began. Start it again."
          : `The master key has been rotated since this process began, and ${this.lastMaster.source} has the old one. Start it with the new.`,
      );
      throw this.#lockout;
    }
    if (!wrapped.equals(this.#known.wrapped)) [this.#former, this.#known] = [this.#known, { master, wrapped }];
    this.#lockout = undefined;
    return master.key;
  }

  /** A write that needs the master key. For want of that it fails alone, not with the writes that share its commit. */
  async write<T>(database: Database, work: (sql: Sql, master: Buffer) => Promise<T>): Promise<T> {
    const outcome = await database.write((sql) =>
      this.master(sql).then(
        async (master) => ({ value: await work(sql, master) }),
        (error: unknown) => ({ error }),
      ),
    );
    if ("error" in outcome) throw outcome.error;
    return outcome.value;
  }
}

export async function wrappedHomeKey(sql: Sql): Promise<Buffer | undefined> {
  const row = await sql.get<{ wrapped_key: Buffer }>("SELECT wrapped_key FROM home");
  if (row || !(await sql.get("SELECT 1 FROM events LIMIT 1"))) return row?.wrapped_key;
  throw new CordonError("store", "The store is damaged: it has events, but its own key is gone. Restore a backup.");
}

export function keyThatOpens(wrappedHome: Buffer, candidates: readonly MasterKey[]): MasterKey | undefined {
  return candidates.find(({ key }) => unwrapKey(key, HOME_CHAIN, wrappedHome));
}

export function wrapKey(master: Buffer, owner: string, key: Buffer): Buffer {
  return seal(master, `key ${owner}`, key);
}

export function unwrapKey(master: Buffer, owner: string, wrapped: Buffer): Buffer | undefined {
  return attempt(() => unseal(master, `key ${owner}`, wrapped));
}
