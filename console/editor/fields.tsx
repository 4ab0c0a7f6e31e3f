/** In a workflow any value may be an expression, so what is not plain text is typed as YAML. */
import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { parse } from "yaml";
import type { Json, JsonObject, Path } from "../../src/core/json.ts";
import type { Palette } from "../../src/runtime/editor/palette.ts";
import { IconButton } from "../parts/buttons.tsx";
import { Choice, type ControlProps, Text, Written } from "../parts/controls.tsx";
import { Form } from "../parts/form.tsx";
import { Labelled } from "../parts/schema-form.tsx";
import { type Edit, inline, set, valueAt } from "./edits.ts";

/** What the form is of. */
export interface Chosen {
  kind: "step" | "slot" | "node" | "edge";
  path: Path;
}

export interface FormProps {
  palette: Palette;
  workflow: JsonObject;
  /** Says whether the edit could be made. */
  apply(edit: Edit): boolean;
}

export function stepSchema({ schema }: Palette, key: string): JsonObject {
  return (valueAt(schema, ["$defs", "step", "properties", key]) ?? {}) as JsonObject;
}

interface SettingProps extends Omit<FormProps, "palette"> {
  path: Path;
  schema: JsonObject;
  /** It is emptied rather than removed, as a step's kind must be. */
  required?: boolean;
  tag?: ReactNode;
}

/** The field for the value at one path. */
export function Setting({ workflow, apply, path, schema, required, tag }: SettingProps): ReactNode {
  const value = valueAt(workflow, path);
  const isText = schema.type === "string" && (value === undefined || typeof value === "string");
  const isListed = Array.isArray(schema.enum) || (schema.type === "boolean" && typeof value !== "string");
  const onChange = (next: Json | undefined): unknown => apply(set(path, next ?? (required ? "" : next)));
  return (
    <Labelled
      schema={schema}
      value={value}
      onChange={onChange}
      required={required}
      tag={tag}
      label={String(path.at(-1))}
      Control={isListed ? Choice : isText ? Text : AsYaml}
    />
  );
}

function AsYaml(props: ControlProps): ReactNode {
  return (
    <Written
      {...props}
      language="YAML"
      parse={(text) => parse(text, { logLevel: "error" })}
      show={(value) => (value === "" ? "" : inline(value))}
    />
  );
}

/** Asks for the name of a new input, case, branch or node. */
export function Adder({ what, onAdd }: { what: string; onAdd(name: string): void }): ReactNode {
  const [name, setName] = useState("");
  return (
    <Form
      className="row"
      onSubmit={() => {
        onAdd(name.trim());
        setName("");
      }}
    >
      <input
        className="grow"
        required
        aria-label={`A new ${what}`}
        placeholder={`A new ${what}`}
        value={name}
        onChange={({ target }) => setName(target.value)}
      />
      <IconButton type="submit" Icon={Plus} label={`Add the ${what}`} />
    </Form>
  );
}
