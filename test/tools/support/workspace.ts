import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { configSchema } from "../../../src/config/schema.ts";
import { Redactor } from "../../../src/secrets/redactor.ts";
import { builtins } from "../../../src/tools/builtins.ts";
import { View } from "../../../src/workspace/view.ts";
import { tempDir, writeFiles } from "../../support/files.ts";

export const UNAVAILABLE = "does not exist, is hidden, or is outside the workspace";

/** The file tools over `work`, which holds `files` and `links`. Beside it, `work-outside` holds `private.txt`. */
export function workspace(files = {}, { links = {}, hide = [], secret = "" } = {}) {
  const parent = tempDir({ "work-outside/private.txt": "private words" });
  const [root, outside] = [join(parent, "work"), join(parent, "work-outside")];
  mkdirSync(root);
  writeFiles(root, files);
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
  const view = new View({
    workspace: root,
    directory: join(parent, "view"),
    hide: { lists: [hide], paths: [] },
    since: 0,
  });
  const services = { view, redactor: new Redactor() };
  services.redactor.learn(secret);
  const tools = builtins(configSchema.parse({ version: 1 }));
  const run = (name, args, signal = new AbortController().signal) => tools[name](services).run(args, { signal });
  return {
    root,
    outside,
    read: (path, more) => run("fs.read", { path, ...more }),
    list: (path, more) => run("fs.list", { path, ...more }),
    search: (pattern, more, signal) => run("fs.search", { pattern, ...more }, signal),
  };
}
