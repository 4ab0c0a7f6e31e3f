import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import type { JsonObject } from "../../src/core/json.ts";
import { useChange } from "../api.ts";
import { Exact } from "../parts/exact.tsx";
import { Form } from "../parts/form.tsx";
import { blankOf, Field, Fields, propertiesOf } from "../parts/schema-form.tsx";
import { Refusal } from "../parts/states.tsx";
import type { Offered } from "./entry.tsx";
import { Attachments, inputsOf, useStart } from "./request.tsx";

export function StartForm({ entry }: { entry: Offered }): ReactNode {
  const { name, kind, description, takes_attachments } = entry;
  const schema = inputsOf(entry);
  const [, navigate] = useLocation();
  const [inputs, setInputs] = useState(() => blankOf(schema));
  const [prompt, setPrompt] = useState<string>();
  const [files, setFiles] = useState<File[]>([]);
  const [flags, setFlags] = useState({ untrusted: false, dryRun: false });
  const send = useStart(name);
  const start = useChange(
    () => send({ prompt, inputs: inputs as JsonObject, ...flags }, files),
    (run) => navigate(`/runs/${run.id}`),
  );
  const takesPrompt = kind === "agent" || propertiesOf(schema).length === 0;
  const flag = (key: keyof typeof flags, text: string): ReactNode => (
    <label className="check">
      <input
        type="checkbox"
        checked={flags[key]}
        onChange={({ target }) => setFlags({ ...flags, [key]: target.checked })}
      />
      {text}
    </label>
  );
  return (
    <div className="page narrow stack">
      <h1>{name}</h1>
      {description && (
        <p>
          <Exact lines text={description} />
        </p>
      )}
      <Form className="card stack" onSubmit={() => start.mutate()}>
        {takesPrompt && (
          <Field
            label="Prompt"
            schema={{ type: "string" }}
            value={prompt}
            onChange={(text) => setPrompt(text as string)}
          />
        )}
        <Fields schema={schema} value={inputs} onChange={setInputs} />
        {takes_attachments && <Attachments files={files} onChange={setFiles} />}
        {flag("untrusted", "Someone else wrote some of this, so treat it as untrusted")}
        {flag("dryRun", "Dry run: record each act, and make none")}
        <Refusal error={start.error} />
        <div className="row end">
          <button type="submit" className="primary" disabled={start.isPending}>
            Start
          </button>
        </div>
      </Form>
    </div>
  );
}
