import { rmSync, writeFileSync } from "node:fs";
import { CordonError, codeOf } from "../../core/errors.ts";
import { visible } from "../../core/printable.ts";
import { showSize } from "../../core/size.ts";
import type { Session } from "../session.ts";
import { showArtifacts } from "../views/artifacts.ts";

export async function list(session: Session, given: string, flags: { json?: boolean }): Promise<void> {
  const { terminal } = session;
  const artifacts = await session.call("GET /v1/runs/:id/artifacts", { id: given });
  if (flags.json) terminal.json(artifacts);
  else if (artifacts.length === 0) terminal.note("No artifacts.");
  else terminal.print(showArtifacts(artifacts, terminal.paintOut));
}

export async function get(
  session: Session,
  given: string,
  id: string,
  { output, json }: { output?: string; json?: boolean },
): Promise<void> {
  const { terminal } = session;
  const response = await session.call("GET /v1/runs/:id/artifacts/:part", { id: given, part: id });
  const content = Buffer.from(await response.arrayBuffer());
  if (json) {
    const artifacts = await session.call("GET /v1/runs/:id/artifacts", { id: given });
    return terminal.json({ ...artifacts.find((each) => each.id.startsWith(id)), base64: content.toString("base64") });
  }
  if (output === undefined) return terminal.bytes(content);
  try {
    writeFileSync(output, content, { flag: "wx", mode: 0o600 });
  } catch (error) {
    const code = codeOf(error);
    if (code === "ENOSPC") rmSync(output);
    const problem = code === "EEXIST" ? "exists already" : `cannot be written (${code})`;
    throw new CordonError("usage", `${output} ${problem}. Give --output another path.`);
  }
  terminal.note(`Wrote ${showSize(content.length)} to ${visible(output)}.`);
}
