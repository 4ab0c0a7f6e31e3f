/** Where a cluster may keep its artifacts, and the record of what may be there. */
import { CordonError } from "../core/errors.ts";
import type { Database } from "./database.ts";

/** The runtime supplies this, since the store does not dial. Each method rejects only with a `BucketError`. */
export interface Bucket {
  /** Resolves once the object is stored. */
  put(name: string, content: Buffer): Promise<void>;
  get(name: string): Promise<Buffer | undefined>;
  /** It is no error if there is no such object. */
  remove(name: string): Promise<void>;
  /** For a failure that has been worked around. */
  warn(message: string): void;
  close(): Promise<void>;
}

/** The bucket cannot be asked. That says nothing of what it holds, so it is never taken for damage. */
export class BucketError extends CordonError {
  constructor(message: string) {
    super("store", message);
  }
}

/** An object whose run has not begun by then was uploaded for one that never will. */
const ABANDONED_MS = 24 * 3_600_000;
const REMOVED_AT_ONCE = 16;

export function requireBucket(bucket: Bucket | undefined, what: string): Bucket {
  if (bucket) return bucket;
  throw new BucketError(
    `${what} in a bucket, and this process has no \`store.artifacts\`. Use the cluster's configuration.`,
  );
}

/** Removes the objects of runs that are erased or never began. A row goes after its object, so this can be repeated. */
export async function removeDeadObjects(database: Database): Promise<void> {
  const dead = `SELECT objects.name FROM objects LEFT JOIN runs ON runs.id = objects.run
                WHERE objects.name > ? AND (erased_at IS NOT NULL OR (runs.id IS NULL AND time < ?))
                ORDER BY objects.name LIMIT ?`;
  for (let after = ""; ; ) {
    const rows = await database.read((sql) =>
      sql.all<{ name: string }>(dead, after, sql.now() - ABANDONED_MS, REMOVED_AT_ONCE),
    );
    if (rows.length === 0) return;
    const bucket = requireBucket(database.bucket, "They are");
    await Promise.all(rows.map(({ name }) => bucket.remove(name)));
    await database.write(
      async (sql) => {
        for (const { name } of rows) await sql.run("DELETE FROM objects WHERE name = ?", name);
      },
      ["objects"],
    );
    after = rows.at(-1)?.name as string;
  }
}
