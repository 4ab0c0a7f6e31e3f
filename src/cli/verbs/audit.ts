/** Taking evidence out of a home. `verify.ts` checks it. */
import { existsSync, fsyncSync, renameSync, writeFileSync } from "node:fs";
import { readTextFile } from "../../config/text-file.ts";
import { attempt, CordonError, messageOf } from "../../core/errors.ts";
import { CURSOR, type ExportPage } from "../../runtime/audit/export.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import { counted } from "../views/usage.ts";

interface ExportFlags {
  format?: "jsonl" | "ocsf";
  cursor?: string;
  since?: string;
  content?: boolean;
}

export async function exportRecords(
  session: Session,
  { format, cursor: file, since, content }: ExportFlags,
): Promise<number> {
  await requireJournal(session);
  const cursor = (file && existsSync(file) && readTextFile(file).trim()) || undefined;
  // A slip could name any file, which must be neither sent to a server nor replaced.
  if (cursor && !CURSOR.test(cursor)) {
    throw new CordonError("usage", `${file} does not hold a cursor. Name a new file, or one that an export wrote.`);
  }
  // Better to learn now that it cannot be written than after the records have gone out.
  if (file) saveCursor(file, cursor ?? "");
  let [page, faults]: [Partial<ExportPage<object>>, number] = [{ cursor, more: true }, 0];
  while (page.more) {
    const query = { format, since, cursor: page.cursor, until: page.until };
    const next = await session.call(content ? "GET /v1/audit/content" : "GET /v1/audit/records", query);
    // Evidence that is lost must not pass for shipped, so the cursor waits for each record.
    for (const item of next.items) await session.terminal.deliver(JSON.stringify(item));
    if (file) {
      attempt(() => fsyncSync(process.stdout.fd));
      saveCursor(file, next.cursor);
    }
    [page, faults] = [next, faults + next.faults];
  }
  if (faults === 0) return EXIT.ok;
  session.hint(`The export has ${counted(faults, "record")} of damage. Run \`cordon audit verify\`.`, "red");
  return EXIT.failed;
}

export async function issuer(session: Session, { json }: { json?: boolean }): Promise<void> {
  await requireJournal(session);
  const found = await session.call("GET /v1/audit/issuer", {});
  if (json) session.terminal.json(found);
  else session.terminal.result(found.issuer);
}

export async function checkpoint(session: Session, { json }: { json?: boolean }): Promise<void> {
  await requireJournal(session);
  const signed = await session.call("POST /v1/audit/checkpoints", {});
  await session.terminal.deliver(json ? JSON.stringify(signed) : signed.jwt);
}

export async function receipt(
  session: Session,
  id: string,
  flags: { content?: boolean; json?: boolean },
): Promise<void> {
  await requireJournal(session);
  const signed = await session.call("GET /v1/runs/:id/receipt", { id, content: flags.content });
  await session.terminal.deliver(flags.json ? JSON.stringify(signed) : signed.jwt);
}

export async function requireJournal(session: Session): Promise<void> {
  if (!session.server) await session.existingHome();
}

function saveCursor(file: string, cursor: string): void {
  try {
    writeFileSync(`${file}.new`, `${cursor}\n`, { flush: true });
    renameSync(`${file}.new`, file);
  } catch (error) {
    throw new CordonError("usage", `Cannot keep the cursor in ${file}: ${messageOf(error)}.`);
  }
}
