import { join } from "node:path";
import { importChatDev } from "../../src/chatdev/import.ts";
import { tempDir } from "../support/files.ts";
import { openCordon } from "../support/library.ts";

/** Imports a file, and opens the result. */
export async function opened(file, overrides = {}) {
  const cwd = tempDir();
  const { path, notes } = await importChatDev(file, "out", { cwd, env: {}, overrides });
  return { cordon: await openCordon({ config: path }), notes, directory: join(cwd, "out") };
}

/** The same for a graph, written as JSON, beside other files. */
export function openedGraph(graph, { files = {}, vars, overrides } = {}) {
  return opened(join(tempDir({ "team.yaml": { vars, graph }, ...files }), "team.yaml"), overrides);
}

export const node = (id, type, config = {}, more = {}) => ({ id, type, config, ...more });
