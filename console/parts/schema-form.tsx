/** Fields made from a JSON Schema. They help with typing a value; it is the server that judges it. */
import { Plus, X } from "lucide-react";
import { type ReactNode, useId, useState } from "react";
import { isObject, type Json, type JsonObject } from "../../src/core/json.ts";
import { IconButton } from "./buttons.tsx";
import { type Bound, type ControlProps, controlFor } from "./controls.tsx";
import { Exact } from "./exact.tsx";

interface FieldProps extends Bound {
  label: string;
}

/** Each property of an object's schema, with its own schema and whether it is required. */
export function propertiesOf({ properties, required }: JsonObject): [string, JsonObject, boolean][] {
  return Object.entries(isObject(properties) ? properties : {}).map(([name, schema]) => [
    name,
    isObject(schema) ? schema : {},
    Array.isArray(required) && required.includes(name),
  ]);
}

export function Fields({ schema, value, onChange, required = true }: Bound): ReactNode {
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
  const { label, Control, tag, ...rest } = props;
  const id = useId();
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

function Items({ schema, value, onChange }: Bound): ReactNode {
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
          <IconButton Icon={X} label={`Remove item ${i + 1}`} onClick={() => set(items.toSpliced(i, 1))} />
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
