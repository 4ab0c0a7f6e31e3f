import { createHmac, hkdfSync } from "node:crypto";
import type { NewArtifact } from "../core/artifact.ts";
import { attempt, messageOf } from "../core/errors.ts";
import { KEY_BYTES, seal, unseal } from "../secrets/cipher.ts";
import { requireBucket } from "./bucket.ts";
import type { Database, Sql } from "./database.ts";

export const NOT_IN_BUCKET = "is missing from the bucket";

const HELD = "SELECT 1 FROM artifacts WHERE run = ? AND address = ?";

/** One run's artifacts. They are sealed with its key, each under its own id, so none can stand in for another. */
export class Artifacts {
  readonly #run: string;
  readonly #key: Buffer;
  readonly #uploaded = new Set<string>();

  constructor(run: string, key: Buffer) {
    this.#run = run;
    this.#key = key;
  }

  /** Objects are removed after the commit, by `removeDeadObjects`. */
  static async drop(sql: Sql, run: string): Promise<void> {
    await sql.run("DELETE FROM artifacts WHERE run = ?", run);
  }

  /**
   * Comes before the transaction that calls `put`. It never rejects: what is not uploaded is kept in the database,
   * since to lose the result of an act would leave that act uncertain.
   */
  async upload(database: Database, artifacts: readonly NewArtifact[]): Promise<void> {
    const { bucket } = database;
    if (!bucket) return;
    try {
      for (const { id, content } of artifacts) {
        const address = this.#address(id);
        const isNew = await database.write(async (sql) => {
          if (await sql.get(HELD, this.#run, address)) return false;
          await noteObject(sql, this.#run, address, content.length);
          return true;
        }, []);
        if (!isNew) continue;
        await bucket.put(objectName(address), seal(this.#key, id, content));
        this.#uploaded.add(id);
      }
    } catch (error) {
      bucket.warn(`An artifact of ${this.#run} is kept in the database instead. ${messageOf(error)}`);
    }
  }

  async put(sql: Sql, { id, content }: NewArtifact): Promise<void> {
    const address = this.#address(id);
    if (await sql.get(HELD, this.#run, address)) return;
    const statement = "INSERT INTO artifacts (run, address, payload) VALUES (?, ?, ?)";
    await sql.run(statement, this.#run, address, this.#uploaded.has(id) ? null : seal(this.#key, id, content));
  }

  /** The content, or what is wrong with it. */
  async get(sql: Sql, id: string): Promise<Buffer | string> {
    const [statement, address] = ["SELECT payload FROM artifacts WHERE run = ? AND address = ?", this.#address(id)];
    const row = await sql.get<{ payload: Buffer | null }>(statement, this.#run, address);
    if (!row) return "is missing";
    const sealed =
      row.payload ?? (await requireBucket(sql.bucket, `${this.#run} has artifacts`).get(objectName(address)));
    if (!sealed) return NOT_IN_BUCKET;
    return attempt(() => unseal(this.#key, id, sealed)) ?? "has been changed";
  }

  /** An id is a plain digest, which would confirm a guess at the content, so the database holds only this. */
  #address(id: string): string {
    const key = Buffer.from(hkdfSync("sha256", this.#key, "", "cordon artifact addresses", KEY_BYTES));
    return createHmac("sha256", key).update(id).digest("base64url");
  }
}

/** It shows neither the content nor the run. */
export function objectName(address: string): string {
  return Buffer.from(address, "base64url").toString("hex");
}

export async function noteObject(sql: Sql, run: string, address: string, size: number): Promise<void> {
  const statement = "INSERT INTO objects (name, run, size, time) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
  await sql.run(statement, objectName(address), run, size, sql.now());
}
