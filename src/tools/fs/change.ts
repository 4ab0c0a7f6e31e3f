/** The tools that change files. They change only the run's view, and each is safe to make again after a crash. */
import * as fs from "node:fs";
import { z } from "zod";
import { attempt } from "../../core/errors.ts";
import { pacer } from "../../core/pace.ts";
import { child, isWithin, lineage, parentOf } from "../../core/paths.ts";
import type { Tool } from "../../gate/tool.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import { onDisk } from "../../workspace/names.ts";
import { isTooDeep, type Tree } from "../../workspace/tree.ts";
import { type Edit, unavailable, type View } from "../../workspace/view.ts";
import { readFile, viewTool, workspacePath } from "./view-tool.ts";

interface ChangeSpec<Input extends z.ZodType> {
  name: string;
  description: string;
  input: Input;
  content?: string[];
  /** Puts what is new in `incoming`, and says what is to go. */
  prepare(args: z.output<Input>, incoming: Tree): Promise<Pick<Edit, "remove" | "isFresh">>;
}

function changeTool<Input extends z.ZodType>(view: View, { prepare, ...spec }: ChangeSpec<Input>): Tool {
  return viewTool(view, {
    ...spec,
    effect: "stage",
    async run(args, { idempotencyKey: key, signal }) {
      if (view.stage.has(key)) return "Done.";
      const incoming = view.stage.newTree();
      const edit = await prepare(args, incoming).catch((error: unknown) => {
        incoming.remove("");
        throw error;
      });
      signal.throwIfAborted();
      await view.edit({ key, incoming, ...edit });
      return "Done.";
    },
  });
}

export function fsWrite(view: View): Tool {
  return changeTool(view, {
    name: "fs.write",
    description: "Create or replace a text file, and any directories that it needs.",
    input: z.strictObject({ path: workspacePath, content: z.string() }),
    content: ["content"],
    async prepare({ path: asked, content }, incoming) {
      write(view, incoming, view.resolve(asked), asked, content);
      return {};
    },
  });
}

export function fsEdit(view: View, redactor: Redactor): Tool {
  return changeTool(view, {
    name: "fs.edit",
    description: "Replace text in a file. `old` must match exactly, and only once unless `all` is set.",
    input: z.strictObject({
      path: workspacePath,
      old: z.string().min(1),
      new: z.string(),
      all: z.boolean().default(false),
    }),
    content: ["old", "new"],
    async prepare({ path: asked, all, ...given }, incoming) {
      const path = view.resolve(asked);
      const bytes = readFile(view, path, asked);
      const text = attempt(() => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes));
      if (text === undefined) throw new Error(`${asked} is not UTF-8 text.`);
      // Models write \n whatever the file has.
      const fitted = (part: string): string =>
        /\r\n/.test(text) && !/(?<!\r)\n/.test(text) ? part.replace(/\r?\n/g, "\r\n") : part;
      const pieces = text.split(fitted(given.old));
      // Counted in the redacted text too, or an edit could guess a secret one letter at a time.
      const count = Math.min(pieces.length, redactor.text(text).split(fitted(given.old)).length) - 1;
      if (count === 0) throw new Error(`${asked} does not hold that text. Read the file, and copy the text exactly.`);
      if (pieces.length > 2 && !all)
        throw new Error(`${asked} holds that text more than once. Give more of it, or set \`all\`.`);
      write(view, incoming, path, asked, pieces.join(fitted(given.new)));
      return { isFresh: true };
    },
  });
}

export function fsDelete(view: View): Tool {
  return changeTool(view, {
    name: "fs.delete",
    description: "Delete a file, a link, or a directory with all that is in it.",
    input: z.strictObject({ path: workspacePath }),
    prepare: async ({ path }) => ({ remove: [existing(view, path)] }),
  });
}

export function fsMove(view: View): Tool {
  return changeTool(view, {
    name: "fs.move",
    description: "Move or rename a file, a link or a directory. Nothing may be at `to` yet.",
    input: z.strictObject({ from: workspacePath, to: workspacePath }),
    async prepare(asked, incoming) {
      const [from, to] = [existing(view, asked.from), view.resolve(asked.to, { followLast: false })];
      if (view.find(to)) throw new Error(`${asked.to} exists already.`);
      if (isWithin(from, to)) throw new Error(`${asked.from} cannot be moved into itself.`);
      makeWay(view, incoming, to, asked.to);
      const [pace, paths] = [pacer(), [from]];
      for (const path of paths) {
        const found = view.find(path);
        const place = incoming.at(to + path.slice(from.length));
        if (found?.stats.isFile())
          found.tree.withFile(path, (file) => fs.copyFileSync(file.place, place, fs.constants.COPYFILE_FICLONE));
        else if (found?.stats.isSymbolicLink()) fs.symlinkSync(onDisk(found.tree.linkTarget(path)), place);
        else if (found) {
          fs.mkdirSync(place, { mode: found.stats.mode | 0o700 });
          for (const name of view.list(path).keys()) paths.push(child(path, name));
        }
        await pace();
      }
      return { remove: [from], isFresh: true };
    },
  });
}

function existing(view: View, asked: string): string {
  const path = view.resolve(asked, { followLast: false });
  if (path === "") throw new Error("That is the workspace itself.");
  if (!view.find(path)) throw unavailable(asked);
  return path;
}

function write(view: View, incoming: Tree, path: string, asked: string, content: string): void {
  const before = view.find(path)?.stats;
  if (before?.isDirectory()) throw new Error(`${asked} is a directory.`);
  makeWay(view, incoming, path, asked);
  fs.writeFileSync(incoming.at(path), content);
  if (before) fs.chmodSync(incoming.at(path), before.mode & 0o777);
}

function makeWay(view: View, incoming: Tree, path: string, asked: string): void {
  const file = lineage(parentOf(path)).find((step) => view.find(step)?.stats.isDirectory() === false);
  if (file) throw new Error(`${asked} cannot be made, because ${file} is not a directory.`);
  if (isTooDeep(path) || path.split("/").some((name) => Buffer.byteLength(name) > 255)) {
    throw new Error("That path is too deep, or a name in it too long.");
  }
  incoming.makeParents(path);
}
