import { X } from "lucide-react";
import type { ReactNode } from "react";
import { isObject, type JsonObject } from "../../src/core/json.ts";
import { IconButton } from "../parts/buttons.tsx";
import { Exact } from "../parts/exact.tsx";
import { propertiesOf } from "../parts/schema-form.tsx";
import { set } from "./edits.ts";
import { Adder, type FormProps, Setting } from "./fields.tsx";

const OF_AN_INPUT: Record<string, JsonObject> = {
  type: { enum: ["string", "number", "integer", "boolean", "array", "object"] },
  default: {},
  untrusted: { type: "boolean", default: false, description: "Someone other than the principal writes it." },
};

export function WorkflowForm(props: FormProps): ReactNode {
  const { palette, workflow, apply } = props;
  const names = Object.keys(isObject(workflow.inputs) ? workflow.inputs : {});
  const own = propertiesOf(palette.schema).filter(([key]) => key !== "steps" && key !== "inputs");
  return (
    <>
      <h2>The workflow</h2>
      <fieldset className="stack">
        <legend>inputs</legend>
        {names.map((name) => (
          <div className="item" key={name}>
            <details>
              <summary>
                <Exact text={name} />
              </summary>
              <div className="stack tight">
                {Object.entries(OF_AN_INPUT).map(([key, schema]) => (
                  <Setting key={key} {...props} path={["inputs", name, key]} schema={schema} />
                ))}
              </div>
            </details>
            <IconButton
              Icon={X}
              label={`Remove the input ${name}`}
              onClick={() => apply(set(["inputs", name], undefined))}
            />
          </div>
        ))}
        <Adder
          what="input"
          onAdd={(name) => names.includes(name) || apply(set(["inputs", name], { type: "string" }))}
        />
      </fieldset>
      {own.map(([key, schema]) => (
        <Setting key={key} {...props} path={[key]} schema={schema} />
      ))}
    </>
  );
}
