/** The element in which one value is typed or chosen. */
import { type ReactNode, useState } from "react";
import { attempt } from "../../src/core/errors.ts";
import { asText, type Json, type JsonObject } from "../../src/core/json.ts";

/** A value, its schema, and the way to change it. */
export interface Bound {
  schema: JsonObject;
  value: Json | undefined;
  onChange(value: Json | undefined): void;
  required?: boolean;
}

export type ControlProps = Bound & { id: string; "aria-describedby"?: string };

export function controlFor({ type, enum: choices }: JsonObject): (props: ControlProps) => ReactNode {
  if (Array.isArray(choices) || type === "boolean") return Choice;
  if (type === "string") return Text;
  return type === "number" || type === "integer" ? Numeric : AsJson;
}

const hintOf = (schema: JsonObject): string | undefined =>
  schema.default === undefined ? undefined : asText(schema.default);

export function Text({ schema, value, onChange, ...rest }: ControlProps): ReactNode {
  const text = value === undefined ? "" : asText(value);
  return (
    <textarea
      {...rest}
      rows={1}
      placeholder={hintOf(schema)}
      value={text}
      onChange={({ target }) => onChange(target.value || undefined)}
    />
  );
}

function Numeric({ schema, value, onChange, ...rest }: ControlProps): ReactNode {
  return (
    <input
      {...rest}
      type="number"
      step={schema.type === "integer" ? 1 : "any"}
      placeholder={hintOf(schema)}
      value={typeof value === "number" ? value : ""}
      onChange={({ target }) => onChange(target.value === "" ? undefined : target.valueAsNumber)}
    />
  );
}

export function Choice({ schema, value, onChange, ...rest }: ControlProps): ReactNode {
  const shown = (choice: Json): string => (typeof choice === "boolean" ? (choice ? "Yes" : "No") : asText(choice));
  const listed = Array.isArray(schema.enum) ? schema.enum : [true, false];
  const choices = new Map(
    [...listed, ...(value === undefined ? [] : [value])].map((each) => [JSON.stringify(each), each]),
  );
  return (
    <select
      {...rest}
      value={JSON.stringify(value) ?? ""}
      onChange={({ target }) => onChange(choices.get(target.value))}
    >
      <option value="">{schema.default === undefined ? "Choose…" : `Default: ${shown(schema.default)}`}</option>
      {[...choices].map(([key, choice]) => (
        <option key={key} value={key}>
          {shown(choice)}
        </option>
      ))}
    </select>
  );
}

function AsJson(props: ControlProps): ReactNode {
  return <Written {...props} language="JSON" parse={JSON.parse} show={(value) => JSON.stringify(value)} />;
}

type Notation = { language: string; parse(text: string): Json; show(value: Json): string };

/** While it is being typed in, it keeps its own text, which may not parse yet. */
export function Written({
  schema,
  value,
  onChange,
  language,
  parse,
  show,
  ...rest
}: ControlProps & Notation): ReactNode {
  const [typed, setTyped] = useState<{ text: string; isValid: boolean }>();
  return (
    <textarea
      {...rest}
      className="code"
      rows={1}
      spellCheck={false}
      placeholder={hintOf(schema) ?? language}
      aria-invalid={typed?.isValid === false}
      value={typed?.text ?? (value === undefined ? "" : show(value))}
      onBlur={() => typed?.isValid && setTyped(undefined)}
      onChange={({ target }) => {
        const parsed = attempt(() => ({ value: target.value.trim() === "" ? undefined : parse(target.value) }));
        target.setCustomValidity(parsed ? "" : `This is not valid ${language}.`);
        setTyped({ text: target.value, isValid: parsed !== undefined });
        if (parsed) onChange(parsed.value);
      }}
    />
  );
}
