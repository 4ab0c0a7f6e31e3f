/** Files that come with a prompt. Someone else wrote them and they may be private, so they have both labels. */
import { isUtf8 } from "node:buffer";
import type { Attached } from "../agent/entry.ts";
import { NewArtifact } from "../core/artifact.ts";
import { CordonError } from "../core/errors.ts";
import type { Attachment, RunStarted } from "../core/events.ts";
import { newHandle } from "../core/handle.ts";
import { LABELS, type Labels, labelled } from "../core/labels.ts";
import { quoted } from "../core/printable.ts";
import { showSize } from "../core/size.ts";
import type { Handles } from "../gate/handles.ts";
import type { Redactor } from "../secrets/redactor.ts";

export interface AttachedFile {
  name: string;
  /** UTF-8 text, a PNG, JPEG, GIF or WebP image, or a PDF. */
  content: string | Uint8Array;
}

export const MAX_ATTACHED_BYTES = 16 * 2 ** 20;
const MAX_FILES = 20;
const SHOWN_AS_THEY_ARE = ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];

export function tooMuchAttached(): CordonError {
  const limit = `${MAX_FILES} files, of ${showSize(MAX_ATTACHED_BYTES)} in all`;
  return new CordonError("usage", `A prompt may have at most ${limit}.`);
}

export async function checkAttachments(files: readonly AttachedFile[], redactor: Redactor): Promise<Attachment[]> {
  const size = files.reduce((sum, { content }) => sum + Buffer.byteLength(content), 0);
  if (files.length > MAX_FILES || size > MAX_ATTACHED_BYTES) throw tooMuchAttached();
  const { fileTypeFromBuffer } = await import("file-type");
  const checked = files.map(async ({ name: given, content }): Promise<Attachment> => {
    const [name, bytes] = [redactor.text(given), Buffer.from(content)];
    const { mime = "" } = (await fileTypeFromBuffer(bytes).catch(() => undefined)) ?? {};
    const isText = isUtf8(bytes) && !bytes.includes(0) && mime !== "application/pdf";
    if (isText) {
      const text = redactor.text(new TextDecoder().decode(bytes));
      return { name, file: new NewArtifact(Buffer.from(text), "text/plain"), handle: newHandle() };
    }
    if (SHOWN_AS_THEY_ARE.includes(mime)) return { name, file: new NewArtifact(redactor.bytes(bytes), mime) };
    const kinds = "UTF-8 text, a PNG, JPEG, GIF or WebP image, nor a PDF";
    throw new CordonError("usage", `${quoted(name)} is neither ${kinds}. If it is text, save it as UTF-8.`);
  });
  return Promise.all(checked);
}

export function attachmentLabels({ name }: Attachment): Labels {
  return labelled(LABELS, { at: `attachments/${name}`, what: `the attachment ${name}` });
}

/** As a model is shown them. Each text is held under its handle. */
export function openAttachments({ attachments = [] }: RunStarted, handles: Pick<Handles, "hold">): Attached[] {
  return attachments.map((attachment) => {
    const { name, file, handle } = attachment;
    const { content } = file as NewArtifact;
    if (!handle) return { name, mediaType: file.media_type, data: content.toString("base64") };
    const text = content.toString();
    handles.hold(handle, { value: text, labels: attachmentLabels(attachment) });
    return { name, text, handle };
  });
}
