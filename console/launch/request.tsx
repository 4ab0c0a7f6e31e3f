/** What the chat and the form have in common: files, inputs, and sending them. */
import { Paperclip } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { CordonError } from "../../src/core/errors.ts";
import type { JsonObject } from "../../src/core/json.ts";
import type { Run } from "../../src/core/run.ts";
import { showSize } from "../../src/core/size.ts";
import { api } from "../api.ts";
import { Chip } from "../parts/buttons.tsx";
import type { Offered } from "./entry.tsx";

/** No run takes more, and reading more would only hang the page. */
const MOST_BYTES = 16 * 2 ** 20;

type Start = Parameters<typeof api.start>[1];

/** The same request is given the same key until it has been answered, so that sending it again starts no second run. */
export function useStart(name: string): (options: Start, files: readonly File[]) => Promise<Run> {
  const last = useRef({ request: "", key: "" });
  return async (options, files) => {
    if (files.reduce((sum, { size }) => sum + size, 0) > MOST_BYTES) {
      throw new CordonError("usage", `The files may come to ${showSize(MOST_BYTES)} at most.`);
    }
    const request = JSON.stringify([options, files.map((file) => [file.name, file.lastModified])]);
    if (request !== last.current.request) last.current = { request, key: crypto.randomUUID() };
    const read = async (file: File) => ({ name: file.name, content: new Uint8Array(await file.arrayBuffer()) });
    const attachments = files.length > 0 ? await Promise.all(files.map(read)) : undefined;
    const run = await api.start(name, { ...options, attachments, stream: true, idempotencyKey: last.current.key });
    last.current.request = "";
    return run;
  };
}

/** Attachments have their own control. */
export function inputsOf({ inputs = {} }: Offered): JsonObject {
  const { attachments: _attachments, ...properties } = inputs;
  const required = Object.keys(properties).filter((name) => properties[name]?.default === undefined);
  return { properties, required };
}

export function Attachments({ files, onChange }: { files: readonly File[]; onChange(files: File[]): void }): ReactNode {
  return (
    <div className="row grow">
      <label className="button">
        <Paperclip size={15} /> Attach
        <input
          type="file"
          className="unseen"
          multiple
          onChange={({ target }) => {
            const added = [...(target.files ?? [])];
            onChange([...files.filter(({ name }) => !added.some((file) => file.name === name)), ...added]);
            target.value = "";
          }}
        />
      </label>
      {files.map((file, i) => (
        <Chip
          // biome-ignore lint/suspicious/noArrayIndexKey: pasted files may share a name, and a chip has no state.
          key={i}
          text={file.name}
          removeLabel={`Remove ${file.name}`}
          onRemove={() => onChange(files.filter((each) => each !== file))}
        />
      ))}
    </div>
  );
}
