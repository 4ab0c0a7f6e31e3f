import { type ReactNode, useState } from "react";
import type { Json } from "../../src/core/json.ts";
import { api, useChange } from "../api.ts";
import { Exact } from "../parts/exact.tsx";
import { Form } from "../parts/form.tsx";
import { Field } from "../parts/schema-form.tsx";
import { Notice } from "../parts/states.tsx";
import { Call } from "./call.tsx";
import { Decision } from "./decision.tsx";
import type { Deciding } from "./wait.tsx";

const RESULT = { description: "What the tool would have given, if the run needs that to go on." };

export function Uncertain({ wait, may_decide, onDecided }: Deciding): ReactNode {
  const { id } = wait;
  const [result, setResult] = useState<Json>();
  const resolve = useChange(
    (applied: boolean) => api.call("POST /v1/uncertain/:id", { id, applied, result }),
    onDecided,
  );
  return (
    <Form className="stack" onSubmit={() => resolve.mutate(true)}>
      <Notice tone="ask">
        <Exact text={wait.reason} /> If you say that it did not happen, the run may send it again.
      </Notice>
      <Call wait={wait} />
      {may_decide && <Field label="Its result, if it happened" schema={RESULT} value={result} onChange={setResult} />}
      <Decision mayDecide={may_decide} change={resolve}>
        <button type="button" data-key="d" onClick={() => resolve.mutate(false)}>
          It did not happen
        </button>
        <button type="submit" data-key="a">
          It happened
        </button>
      </Decision>
    </Form>
  );
}
