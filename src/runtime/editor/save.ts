import { existsSync, readFileSync } from "node:fs";
import { MIB, readTextFile } from "../../config/text-file.ts";
import { attempt, CordonError, messageOf } from "../../core/errors.ts";
import type { Daemon } from "../daemon/daemon.ts";
import { withEndsOf } from "../line-ends.ts";
import type { Project } from "../project.ts";
import { replaceFile } from "../replace-file.ts";
import { retrust } from "../trust.ts";
import { fileWith, sourceOf, tryDraft, whyReadOnly } from "./draft.ts";

/** Saves the very change that `digest` stands for, and puts it in force. If that fails, the file is put back. */
export function saveWorkflow(daemon: Daemon, name: string, text: string, digest: string, by: string): Promise<void> {
  return daemon.reload(by, async () => {
    const { project, home } = daemon;
    const source = sourceOf(project.loaded, name);
    const readOnly = whyReadOnly(source);
    if (readOnly) throw new CordonError("conflict", readOnly);
    const draft = await tryDraft(project, name, text);
    if (draft.digest !== digest) {
      throw new CordonError("conflict", "That is not the change that was shown. Review it again.");
    }
    const error = draft.report.problems.find(({ severity }) => severity === "error");
    if (error) throw new CordonError("usage", `The workflow has an error: ${error.message}`);

    requireUnchanged(project);
    await home.store.record({ type: "workflow.saved", name, path: source.path, digest, by });
    const [old, next] = [readFileSync(source.path, "utf8"), fileWith(source, text)];
    const put = async (bytes: string, from: string, to: string): Promise<void> => {
      replace(source.path, bytes);
      await retrust(home, project.loaded, source.path, { from, to }, by);
    };
    await put(withEndsOf(old, next), source.file, next);
    return () => put(old, next, source.file);
  });
}

/** The reload would also take up whatever someone has edited on disk, which was in no diff. */
function requireUnchanged({ loaded: { files, lockPath } }: Project): void {
  const paths = new Set([...files.keys(), ...(existsSync(lockPath) ? [lockPath] : [])]);
  const changed = [...paths].find((path) => attempt(() => readTextFile(path, 16 * MIB)) !== files.get(path));
  if (changed) {
    throw new CordonError("conflict", `${changed} has changed since the server read it. Reload the server first.`);
  }
}

function replace(path: string, text: string): void {
  try {
    replaceFile(path, text);
  } catch (error) {
    throw new CordonError("conflict", `The server cannot write ${path}: ${messageOf(error)}`);
  }
}
