/** In a workflow any value may be an expression, so what is not plain text is typed as YAML. */
import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { parse } from "yaml";
import type { Json, JsonObject, Path } from "../../src/core/json.ts";
import type { Palette } from "../../src/runtime/editor/palette.ts";
import { Choice, type ControlProps, Labelled, Text, Written } from "../parts/schema-form.tsx";
import { type Edit, inline, set, valueAt } from "./edits.ts";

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
      {...{ schema, value, onChange, required, tag }}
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
    <form
      className="row"
      onSubmit={(event) => {
        event.preventDefault();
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
      <button type="submit" className="icon" aria-label={`Add the ${what}`}>
        <Plus size={16} />
      </button>
    </form>
  );
}
