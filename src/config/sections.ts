/** What cordon.yaml and pack.yaml go through before they are validated. */
import { messageOf } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import { type Document, refuse } from "./document.ts";

/** One document, in which each workflow that is given as a path is what that file holds, at that file's positions. */
export async function withWorkflowFiles(main: Document, open: (file: string) => Promise<Document>): Promise<Document> {
  if (!isObject(main.value) || !isObject(main.value.workflows)) return main;
  const workflows: Record<string, unknown> = { ...main.value.workflows };
  const files = new Map<unknown, Document>();
  for (const [name, file] of Object.entries(workflows)) {
    if (typeof file !== "string") continue;
    const blame = (message: string): never => {
      throw refuse(main, [{ path: ["workflows", name], message }]);
    };
    // An error in the file has a position of its own.
    const document = await open(file).catch((error: unknown) =>
      /^.+:\d+:\d+: /.test(messageOf(error)) ? Promise.reject(error) : blame(messageOf(error)),
    );
    if (!isObject(document.value)) blame(`${file} must hold one workflow: a mapping with steps.`);
    files.set(name, document);
    workflows[name] = Object.fromEntries(
      Object.entries(document.value as object).filter(([key]) => !key.startsWith("x-")),
    );
  }
  return {
    value: { ...main.value, workflows },
    where(path, part) {
      const isInFile = path[0] === "workflows" && (path.length > 2 || part !== "key");
      return (isInFile && files.get(path[1])?.where(path.slice(2), part)) || main.where(path, part);
    },
  };
}

/** Leaves out top-level `x-` keys, which hold anchors, and sections whose every line is commented out. */
export function meaningful(value: unknown, { shape }: { shape: object }): unknown {
  if (!isObject(value)) return value ?? {};
  const isBlank = (key: string): boolean => value[key] === null && Object.hasOwn(shape, key);
  return Object.fromEntries(Object.entries(value).filter(([key]) => !key.startsWith("x-") && !isBlank(key)));
}
