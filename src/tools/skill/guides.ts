/** What a workspace has to say to agents: its AGENTS.md and its skills. Anyone could have written them. */
import { SKILL_FILE, skillName } from "../../config/skills.ts";
import { attempt, messageOf } from "../../core/errors.ts";
import { canonical } from "../../core/json.ts";
import { child, isWithin, nameOf } from "../../core/paths.ts";
import { visible } from "../../core/printable.ts";
import type { Store } from "../../store/store.ts";
import type { View } from "../../workspace/view.ts";
import { readFile } from "../fs/view-tool.ts";
import { digestsOf, type Files, FolderReader, followed, instructionsIn, textIn } from "./folder.ts";
import { descriptionOf, MAX_SKILL_FILE_BYTES } from "./format.ts";

export const AGENTS_FILE = "AGENTS.md";

/** Of two skills with one name, the first is taken. */
const SKILL_FOLDERS = [".agents/skills", ".claude/skills", ".github/skills"];
const MAX_SKILLS = 200;
const MAX_AGENTS_FILE_BYTES = 64 * 1024;

/** By path in the workspace: a file's digest and, on the lines after, any text that it has. This is a stored format. */
export type Snapshot = Readonly<Record<string, string>>;

export interface Guide {
  /** AGENTS.md, or a skill's folder. */
  path: string;
  /** All of AGENTS.md, or a skill's description. */
  text: string;
  skill?: { name: string; files: Files };
  snapshot: Snapshot;
  /** What the operator last trusted at this path. */
  before: Snapshot;
  state: "trusted" | "changed" | "unknown";
}

export interface Guides {
  root: string;
  guides: Guide[];
  /** All that the operator last trusted in this workspace. */
  trusted: Snapshot;
  /** Why each of the others cannot be used, for the operator alone. */
  leftOut: string[];
}

type Read = Pick<Guide, "text" | "skill"> & { contents: Files };

export async function trustedIn(view: View, store: Store): Promise<Snapshot> {
  return (await store.trusted.get(view.workspace.root)) ?? {};
}

/** `view` has nothing staged: what a run has written guides nobody until it is in the workspace. */
export async function guidesIn(view: View, store: Store): Promise<Guides> {
  const [found, leftOut] = [new Map<string, Read>(), [] as string[]];
  const tryAt = async (path: string, work: () => unknown): Promise<void> => {
    try {
      await work();
    } catch (error) {
      leftOut.push(visible(`${path} is left out. ${messageOf(error)}`));
    }
  };

  if (view.find(AGENTS_FILE)) await tryAt(AGENTS_FILE, () => found.set(AGENTS_FILE, readAgentsFile(view)));
  const candidates: string[] = [];
  for (const folder of SKILL_FOLDERS) await tryAt(folder, () => candidates.push(...entriesOf(view, folder)));

  const [reader, seen] = [new FolderReader(view), new Set<string>()];
  for (const path of candidates) {
    await tryAt(path, async () => {
      // One folder is often linked from the places where several programs look.
      const folder = followed(view, path);
      if (seen.has(folder) || !holdsSkill(view, folder)) return;
      seen.add(folder);
      const [twin] = [...found].find(([, { skill }]) => skill?.name === nameOf(path).normalize()) ?? [];
      if (twin) throw new Error(`${twin} has the same name.`);
      found.set(path, await readSkill(reader, path, folder));
    });
  }

  const trusted = found.size > 0 ? await trustedIn(view, store) : {};
  const guides = [...found].map(([path, read]) => judged(path, read, trusted));
  return { root: view.workspace.root, guides, trusted, leftOut };
}

function readAgentsFile(view: View): Read {
  const bytes = readFile(view, followed(view, AGENTS_FILE), AGENTS_FILE);
  const text = instructionsIn(AGENTS_FILE, bytes, MAX_AGENTS_FILE_BYTES).trim();
  return { text, contents: new Map([[AGENTS_FILE, bytes]]) };
}

function entriesOf(view: View, folder: string): string[] {
  const resolved = view.find(folder) ? followed(view, folder) : attempt(() => view.resolve(folder));
  const names = [...(resolved === undefined ? [] : view.list(resolved))].filter(([, { kind }]) => kind !== "file");
  if (names.length > MAX_SKILLS) throw new Error(`It has more than the limit of ${MAX_SKILLS} skills.`);
  return names.map(([name]) => child(folder, name)).sort();
}

/** A `skill.md` counts here, so that its author is told why it is not used. */
function holdsSkill(view: View, folder: string): boolean {
  return [...view.list(folder).keys()].some((name) => name.toLowerCase() === SKILL_FILE.toLowerCase());
}

async function readSkill(reader: FolderReader, path: string, folder: string): Promise<Read> {
  const name = nameOf(path).normalize();
  const [issue] = skillName.safeParse(name).error?.issues ?? [];
  if (issue) throw new Error(`The folder's name ${issue.message}`);
  const files = reader.read(folder);
  const contents = new Map([...files].map(([file, bytes]) => [child(path, file), bytes]));
  return { text: await descriptionOf(files), skill: { name, files }, contents };
}

function judged(path: string, { contents, ...read }: Read, trusted: Snapshot): Guide {
  const digests = digestsOf(contents);
  const entries = [...contents].map(([file, bytes]) => {
    const text = bytes.length <= MAX_SKILL_FILE_BYTES ? textIn(bytes) : undefined;
    return [file, `${digests[file]}\n${text ?? ""}`];
  });
  const snapshot: Snapshot = Object.fromEntries(entries);
  const before = Object.fromEntries(Object.entries(trusted).filter(([file]) => isWithin(path, file)));
  const isSame = canonical(before) === canonical(snapshot);
  const state = isSame ? "trusted" : Object.keys(before).length > 0 ? "changed" : "unknown";
  return { ...read, path, snapshot, before, state };
}
