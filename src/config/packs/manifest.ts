/** pack.yaml, and the files that it names. It can name none but the pack's own, since only those are at hand. */
import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import { z } from "zod";
import { CordonError } from "../../core/errors.ts";
import { visible } from "../../core/printable.ts";
import { type Document, type Problem, parseWith, refuse } from "../document.ts";
import { configSchema } from "../schema.ts";
import { meaningful, withWorkflowFiles } from "../sections.ts";
import { SKILL_FILE } from "../skills.ts";
import { decodeText, MIB } from "../text-file.ts";
import { name } from "../values.ts";
import type { WorkflowConfig } from "../workflows.ts";
import { yamlDocument } from "../yaml.ts";
import { digestOfPack, filesBelow, MANIFEST, MAX_PACK_BYTES, type PackFiles, SIGNATURE } from "./files.ts";

const manifestSchema = z.strictObject({
  name,
  version: z.string().regex(/^\w[\w.+-]{0,63}$/, "must be a version such as 1.0.0."),
  description: z.string().max(1024).optional(),
  ...configSchema.pick({ agents: true, workflows: true, skills: true }).shape,
});

/** One file can be named any number of times, and is worked through each time. */
const MAX_NAMED = 200;

type Manifest = Omit<z.output<typeof manifestSchema>, "workflows" | "skills">;

export interface Pack extends Manifest {
  workflows: Record<string, WorkflowConfig>;
  /** The files of each. */
  skills: Record<string, PackFiles>;
  files: PackFiles;
  digest: string;
  document: Document;
}

/** `shown` is what messages call the pack's folder. */
export async function parsePack(files: PackFiles, shown: string): Promise<Pack> {
  const fault = (why: string): CordonError => new CordonError("config", visible(`${shown} ${why}`));
  // The digest does not cover the signature, so nothing may be read from that.
  const covered: PackFiles = new Map([...files].filter(([path]) => path !== SIGNATURE));
  const left = { names: MAX_NAMED, bytes: MAX_PACK_BYTES };
  const named = (...all: Buffer[]): void => {
    left.bytes -= all.reduce((sum, { length }) => sum + length, 0);
    if (--left.names >= 0 && left.bytes >= 0) return;
    throw fault(`names over ${MAX_NAMED} files and skills, or over ${MAX_PACK_BYTES / MIB} MiB with repeats counted.`);
  };
  const open = async (given: string): Promise<Document> => {
    const path = posix.normalize(given);
    const bytes = covered.get(path);
    if (!bytes) throw fault(`has no file ${given}.`);
    if (bytes.length > MIB || !isUtf8(bytes)) throw fault(`has a ${path} that is not UTF-8 text of at most 1 MiB.`);
    named(bytes);
    return yamlDocument(`${shown}/${path}`, decodeText(bytes));
  };
  const document = await withWorkflowFiles(await open(MANIFEST), open);
  const manifest = parseWith(manifestSchema, { ...document, value: meaningful(document.value, manifestSchema) });
  const skills = Object.entries(manifest.skills).map(([skill, folder]) => {
    const own = filesBelow(covered, posix.normalize(folder).replace(/^\.\/?$|(?<=.)\/$/, ""));
    named(...own.values());
    return [skill, own] as const;
  });
  const problems: Problem[] = [
    ...skills
      .filter(([, own]) => !own.has(SKILL_FILE))
      .map(([skill]) => ({ path: ["skills", skill], message: `the pack has no such folder with a ${SKILL_FILE}.` })),
    ...Object.entries(manifest.agents)
      .filter(([, { memory }]) => memory?.scope === "principal")
      .map(([agent]) => ({
        path: ["agents", agent, "memory", "scope"],
        message: "a pack's agent cannot choose to share the memory of all your agents.",
      })),
  ];
  if (problems.length > 0) throw refuse(document, problems);
  const workflows = manifest.workflows as Pack["workflows"];
  return { ...manifest, workflows, skills: Object.fromEntries(skills), files, digest: digestOfPack(files), document };
}
