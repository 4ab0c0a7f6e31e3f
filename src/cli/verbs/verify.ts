import { MIB, readTextFile } from "../../config/text-file.ts";
import { CordonError } from "../../core/errors.ts";
import { visible } from "../../core/printable.ts";
import type { Checkpoint, Receipt } from "../../runtime/audit/issuer.ts";
import type { Verification } from "../../store/verify.ts";
import { EXIT } from "../exit.ts";
import type { Session } from "../session.ts";
import { counted } from "../views/usage.ts";
import { requireJournal } from "./audit.ts";

type Faults = Verification["faults"];

interface Evidence {
  issuer?: string;
  checkpoints: Checkpoint[];
  receipts: Receipt[];
  faults: Faults;
}

const MAX_FILE_BYTES = 64 * MIB;
const HASHES_A_REQUEST = 1000;

/** Receipts alone need no home. Checkpoints are held against one, which is verified first. */
export async function verify(
  session: Session,
  files: string[],
  flags: { issuer?: string; json?: boolean },
): Promise<number> {
  const { terminal } = session;
  if (flags.issuer !== undefined && files.length === 0) {
    throw new CordonError("usage", "--issuer is for checkpoints and receipts. Name the files that hold them.");
  }
  const { issuer, checkpoints, receipts, faults } = await read(session, files, flags.issuer);
  let home: Verification | undefined;
  if (files.length === 0 || checkpoints.length > 0) {
    await requireJournal(session);
    home = await session.call("GET /v1/audit/verify", {});
    faults.push(...home.faults, ...(await departures(session, checkpoints)));
  }
  const ok = faults.length === 0;
  if (flags.json)
    terminal.json({ ...home, ok, faults, ...(issuer && { issuer, checkpoints: checkpoints.length, receipts }) });
  else if (ok)
    for (const line of summary(home, { issuer, checkpoints, receipts, faults })) terminal.print(visible(line));
  else for (const { chain, fault } of faults) terminal.print(terminal.paintOut("red", visible(`${chain}: ${fault}.`)));
  return ok ? EXIT.ok : EXIT.failed;
}

async function read(session: Session, files: readonly string[], given: string | undefined): Promise<Evidence> {
  const found: Evidence = { checkpoints: [], receipts: [], faults: [] };
  if (files.length === 0) return found;
  const { verifierFor, isCheckpoint } = await import("../../runtime/audit/issuer.ts");
  const issuer = given ?? (await ownIssuer(session));
  const check = verifierFor(issuer);
  for (const file of files) {
    const lines = readTextFile(file, MAX_FILE_BYTES).split("\n");
    if (!lines.some((line) => line.trim())) found.faults.push({ chain: file, fault: "it is empty" });
    for (const [i, line] of lines.entries()) {
      const credential = line.trim() ? await check(line.trim()) : undefined;
      if (typeof credential === "string") found.faults.push({ chain: `${file}:${i + 1}`, fault: credential });
      else if (credential && isCheckpoint(credential)) found.checkpoints.push(credential);
      else if (credential) found.receipts.push(credential);
      if (found.faults.length >= 100) return { ...found, issuer };
    }
  }
  return { ...found, issuer };
}

async function ownIssuer(session: Session): Promise<string> {
  if (session.server || (await session.hasHome())) return (await session.call("GET /v1/audit/issuer", {})).issuer;
  throw new CordonError(
    "usage",
    "Anyone can sign a receipt, so say whose you expect, with --issuer did:key:…. " +
      "Its operator gets that from `cordon audit issuer`.",
  );
}

/** Each checkpoint covers those before it, so the earliest that the home departs from says the most. */
async function departures(session: Session, checkpoints: readonly Checkpoint[]): Promise<Faults> {
  const sorted = checkpoints.toSorted((a, b) => a.credentialSubject.seq - b.credentialSubject.seq);
  for (let first = 0; first < sorted.length; first += HASHES_A_REQUEST) {
    const batch = sorted.slice(first, first + HASHES_A_REQUEST);
    const { hashes } = await session.call("POST /v1/audit/hashes", {
      seqs: batch.map((it) => it.credentialSubject.seq),
    });
    const i = batch.findIndex(({ credentialSubject }, at) => credentialSubject.hash !== hashes[at]);
    if (i < 0) continue;
    const { validFrom, credentialSubject } = batch[i] as Checkpoint;
    const event = `event ${credentialSubject.seq}, which the checkpoint of ${validFrom} covers`;
    const fault = hashes[i]
      ? `it has forked: it has another ${event}`
      : `it has been rolled back: it ends before ${event}`;
    return [{ chain: "home", fault }];
  }
  return [];
}

function summary(home: Verification | undefined, { issuer, checkpoints, receipts }: Evidence): string[] {
  const erased = home?.erased ? `, ${home.erased} of them erased` : "";
  const latest = checkpoints
    .map(({ validFrom }) => validFrom)
    .sort()
    .at(-1);
  return [
    home && `Verified ${counted(home.events, "event")} in ${counted(home.runs, "run")}${erased}.`,
    latest && `The home agrees with ${counted(checkpoints.length, "checkpoint")}, the latest from ${latest}.`,
    ...receipts.map(
      ({ credentialSubject: { run, name, principal, status, dry_run } }) =>
        `Receipt: ${run}, ${dry_run ? "a dry run" : "a run"} of ${name} for ${principal}, ${status}.`,
    ),
    issuer && `Signed by ${issuer}.`,
  ].filter((line): line is string => !!line);
}
