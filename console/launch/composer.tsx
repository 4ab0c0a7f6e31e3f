import { type ReactNode, useState } from "react";
import type { JsonObject } from "../../src/core/json.ts";
import { api, useChange } from "../api.ts";
import { Form } from "../parts/form.tsx";
import { blankOf, Fields } from "../parts/schema-form.tsx";
import { Refusal } from "../parts/states.tsx";
import type { Offered } from "./entry.tsx";
import { Attachments, inputsOf, useStart } from "./request.tsx";

interface ComposerProps {
  entry: Offered;
  conversation: string | undefined;
  /** The run that has not ended yet. */
  busyWith: string | undefined;
  onSent(conversation: string): void;
}

const newConversation = (): string => `web-${crypto.randomUUID().slice(0, 18)}`;

export function Composer({ entry, conversation, busyWith, onSent }: ComposerProps): ReactNode {
  const schema = inputsOf(entry);
  const start = useStart(entry.name);
  const [prompt, setPrompt] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const [inputs, setInputs] = useState(() => blankOf(schema));
  const [unused, setUnused] = useState(newConversation);
  const stop = useChange((id: string) => api.cancel(id));
  const send = useChange(
    () => start({ prompt, inputs: inputs as JsonObject, conversation: conversation ?? unused }, files),
    (run) => {
      setPrompt("");
      setFiles([]);
      setUnused(newConversation());
      onSent(run.conversation as string);
    },
  );
  const isReady =
    !busyWith && !send.isPending && (prompt.trim() !== "" || files.length > 0 || entry.inputs !== undefined);
  return (
    <Form
      className="card stack tight composer"
      onSubmit={() => {
        if (isReady) send.mutate();
      }}
    >
      <Refusal error={send.error ?? stop.error} />
      <Fields schema={schema} value={inputs} onChange={setInputs} />
      <textarea
        aria-label="Message"
        placeholder={`Message ${entry.name}`}
        rows={1}
        value={prompt}
        readOnly={send.isPending}
        onChange={({ target }) => setPrompt(target.value)}
        onPaste={({ clipboardData }) => setFiles([...files, ...clipboardData.files])}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
      />
      <div className="row">
        <Attachments files={files} onChange={setFiles} />
        {busyWith && (
          <button type="button" onClick={() => stop.mutate(busyWith)}>
            Stop
          </button>
        )}
        <button type="submit" className="primary" disabled={!isReady}>
          Send
        </button>
      </div>
    </Form>
  );
}
