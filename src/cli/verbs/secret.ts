import { isUtf8 } from "node:buffer";
import { name as nameSchema } from "../../config/values.ts";
import { CordonError } from "../../core/errors.ts";
import { MAX_SECRET_BYTES, MIN_SECRET_LENGTH } from "../../secrets/forms.ts";
import type { Session } from "../session.ts";
import { table } from "../views/table.ts";

/** The value is never an argument, where shell history and the process list would keep it. */
export async function set(session: Session, name: string): Promise<void> {
  const { terminal } = session;
  const invalid = nameSchema.safeParse(name).error?.issues[0]?.message;
  if (invalid) throw new CordonError("usage", `That ${invalid}`);
  const typed = process.stdin.isTTY ? await terminal.ask(`Value for ${name}: `, { hidden: true }) : await readInput();
  const value = typed?.trim();
  if (!value) throw new CordonError("usage", "No value was given. Type it at the prompt, or pipe it in.");
  await session.call("PUT /v1/secrets/:id", { id: name, value });
  terminal.note(`Stored. Refer to it as { vault: ${name} }.`);
  if (value.length < MIN_SECRET_LENGTH) {
    terminal.note(`It is shorter than ${MIN_SECRET_LENGTH} characters, so it will not be redacted.`, "yellow");
  }
}

export async function list(session: Session, flags: { json?: boolean }): Promise<void> {
  const secrets = await session.call("GET /v1/secrets", {});
  if (flags.json) session.terminal.json(secrets);
  else if (secrets.length === 0) session.terminal.note("The vault is empty.");
  else session.terminal.print(table(secrets.map(({ name, set_at }) => [name, set_at])));
}

export async function remove(session: Session, name: string): Promise<void> {
  await session.call("DELETE /v1/secrets/:id", { id: name });
  session.terminal.note(`Removed ${name}.`);
}

async function readInput(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_SECRET_BYTES) throw new CordonError("usage", "A secret may be 64 KiB at most.");
  }
  if (!isUtf8(bytes)) throw new CordonError("usage", "A secret must be UTF-8 text. Encode other bytes as base64.");
  return bytes.toString();
}
