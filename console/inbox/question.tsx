import { type ReactNode, useState } from "react";
import { isObject } from "../../src/core/json.ts";
import { api, useChange } from "../api.ts";
import { Exact } from "../parts/exact.tsx";
import { Form } from "../parts/form.tsx";
import { blankOf, Field, Fields } from "../parts/schema-form.tsx";
import { Notice } from "../parts/states.tsx";
import { Decision } from "./decision.tsx";
import type { Deciding } from "./wait.tsx";

export function Question({ wait, may_decide, onDecided }: Deciding): ReactNode {
  const { id, reason, schema = { type: "string" }, principal, tool } = wait;
  const [answer, setAnswer] = useState(() => blankOf(schema));
  const send = useChange(() => api.call("POST /v1/questions/:id", { id, answer }), onDecided);
  const props = { schema, value: answer, onChange: setAnswer, required: true };
  return (
    <Form className="stack" onSubmit={() => send.mutate()}>
      <p className="question">
        <Exact lines text={reason} />
      </p>
      {tool && (
        <Notice tone="plain">
          A model wrote this question, and will read your answer. Give it no password or key.
        </Notice>
      )}
      {principal && (
        <p>
          Only <Exact text={principal} /> may answer.
        </p>
      )}
      {may_decide && (isObject(schema.properties) ? <Fields {...props} /> : <Field label="Your answer" {...props} />)}
      <Decision mayDecide={may_decide} change={send}>
        <button type="submit" data-key="a" className="primary">
          Answer
        </button>
      </Decision>
    </Form>
  );
}
