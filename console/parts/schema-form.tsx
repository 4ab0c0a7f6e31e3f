/** Fields made from a JSON Schema. They help with typing a value; it is the server that judges it. */
import { Plus, X } from "lucide-react";
import { type ReactNode, useId, useState } from "react";
import { attempt } from "../../src/core/errors.ts";
import { asText, isObject, type Json, type JsonObject } from "../../src/core/json.ts";
import { Exact } from "./exact.tsx";

export interface FieldProps {
  label: string;
  schema: JsonObject;
  value: Json | undefined;
  onChange(value: Json | undefined): void;
  required?: boolean;
}

export type ControlProps = Omit<FieldProps, "label"> & { id: string; "aria-describedby"?: string };

/** Each property of an object's schema, with its own schema and whether it is required. */
export function propertiesOf({ properties, required }: JsonObject): [string, JsonObject, boolean][] {
  return Object.entries(isObject(properties) ? properties : {}).map(([name, schema]) => [
    name,
    isObject(schema) ? schema : {},
    Array.isArray(required) && required.includes(name),
  ]);
}

export function Fields({ schema, value, onChange, required = true }: Omit<FieldProps, "label">): ReactNode {
  const given = isObject(value) ? value : {};
  const set = (name: string, child: Json | undefined): void => {
    const entries = Object.entries({ ...given, [name]: child }).filter(([, each]) => each !== undefined);
    onChange(entries.length > 0 || required ? (Object.fromEntries(entries) as JsonObject) : undefined);
  };
  return propertiesOf(schema).map(([name, child, isRequired]) => (
    <Field
      key={name}
      label={name}
      schema={child}
      required={isRequired && (required || value !== undefined)}
      value={Object.hasOwn(given, name) ? given[name] : undefined}
      onChange={(next) => set(name, next)}
    />
  ));
}

export function Field({ label, ...props }: FieldProps): ReactNode {
  const { type, properties, items } = props.schema;
  const Group = isObject(properties) ? Fields : type === "array" && isObject(items) ? Items : undefined;
  if (!Group) return <Labelled label={label} {...props} Control={controlFor(props.schema)} />;
  return (
    <fieldset className="stack">
      <legend>
        <Exact text={label} />
      </legend>
      {typeof props.schema.description === "string" && (
        <small>
          <Exact lines text={props.schema.description} />
        </small>
      )}
      <Group {...props} required={props.required ?? false} />
    </fieldset>
  );
}

export function Labelled(props: FieldProps & { Control(props: ControlProps): ReactNode; tag?: ReactNode }): ReactNode {
  const [{ label, Control, tag, ...rest }, id] = [props, useId()];
  const { description } = rest.schema;
  return (
    <div className="field">
      <div className="row">
        <label htmlFor={id}>
          <Exact text={label} />
        </label>
        {rest.required && <small>required</small>}
        {tag}
      </div>
      <Control {...rest} id={id} aria-describedby={description ? `${id}about` : undefined} />
      {typeof description === "string" && (
        <small id={`${id}about`}>
          <Exact lines text={description} />
        </small>
      )}
    </div>
  );
}

function controlFor({ type, enum: choices }: JsonObject): (props: ControlProps) => ReactNode {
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

function Items({ schema, value, onChange }: Omit<FieldProps, "label">): ReactNode {
  const [items, setItems] = useState(() => (Array.isArray(value) ? value : []).map((each) => item(each)));
  const set = (next: typeof items): void => {
    setItems(next);
    onChange(next.flatMap((each) => (each.value === undefined ? [] : [each.value])));
  };
  return (
    <>
      {items.map((each, i) => (
        <div className="item" key={each.key}>
          <Field
            label={`Item ${i + 1}`}
            required
            schema={schema.items as JsonObject}
            value={each.value}
            onChange={(next) => set(items.with(i, { ...each, value: next }))}
          />
          <button
            type="button"
            className="icon"
            aria-label={`Remove item ${i + 1}`}
            onClick={() => set(items.toSpliced(i, 1))}
          >
            <X size={16} />
          </button>
        </div>
      ))}
      <div>
        <button type="button" onClick={() => set([...items, item()])}>
          <Plus size={15} /> Add an item
        </button>
      </div>
    </>
  );
}

function item(value?: Json): { key: string; value: Json | undefined } {
  return { key: crypto.randomUUID(), value };
}

/** What a form holds before anything is typed: the lists and objects that must be there, empty. */
export function blankOf(schema: JsonObject): Json | undefined {
  if (schema.type === "array") return [];
  if (!isObject(schema.properties)) return undefined;
  const blanks = propertiesOf(schema).map(([name, child, isRequired]) => [
    name,
    isRequired ? blankOf(child) : undefined,
  ]);
  return Object.fromEntries(blanks.filter(([, blank]) => blank !== undefined));
}
