import { type Dirent, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";

export type IsSecret = (path: string, isDirectory: boolean) => boolean;

export interface Survey {
  /** Files and links. */
  entries: { path: string; isLink: boolean }[];
  /** What must not be seen. A socket counts: it can be connected to even where nothing can be written. */
  secret: string[];
}

/** What lies in `root`, or `root` itself if it is a file. No link is followed. */
export async function survey(root: string, isSecret: IsSecret): Promise<Survey> {
  const found: Survey = { entries: [], secret: [] };
  const visit = async (directory: string): Promise<void> => {
    // What cannot be listed cannot be searched for secrets.
    const entries = await readdir(directory, { withFileTypes: true }).catch(
      (error: NodeJS.ErrnoException): Dirent[] => {
        if (directory === root) throw error;
        if (error.code !== "ENOENT") found.secret.push(directory);
        return [];
      },
    );
    for (const entry of entries) {
      const [path, isLink] = [join(directory, entry.name), entry.isSymbolicLink()];
      const isPlain = entry.isFile() || entry.isDirectory();
      if (!isLink && (!isPlain || isSecret(path, entry.isDirectory()))) found.secret.push(path);
      else if (entry.isDirectory()) await visit(path);
      else found.entries.push({ path, isLink });
    }
  };
  if (statSync(root).isDirectory()) await visit(root);
  else found.entries.push({ path: root, isLink: false });
  return found;
}
