import { ArrowDown, ArrowUp, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { KEYS, KINDS, MODIFIERS } from "../../src/config/nests.ts";
import type { Kind } from "../../src/config/steps.ts";
import { anyCovers } from "../../src/core/fields.ts";
import { isObject, type JsonObject, type Path } from "../../src/core/json.ts";
import { shorten } from "../../src/core/printable.ts";
import type { Callee } from "../../src/runtime/editor/palette.ts";
import { Badge } from "../parts/badge.tsx";
import { Chip, IconButton } from "../parts/buttons.tsx";
import { Exact } from "../parts/exact.tsx";
import { propertiesOf } from "../parts/schema-form.tsx";
import { move, remove, set, valueAt } from "./edits.ts";
import { Adder, type Chosen, type FormProps, Setting, stepSchema } from "./fields.tsx";
import { GraphFields } from "./graph-forms.tsx";

type StepProps = FormProps & { path: Path };

/** These hold steps, which are put there on the canvas. */
const LISTS = ["steps", "default", "on_error", "undo"];
const EXPRESSIONS = ["if", "while", "until", "foreach"];

export function StepForm({ choose, ...props }: StepProps & { choose(chosen?: Chosen): void }): ReactNode {
  const { palette, workflow, path, apply } = props;
  const given = valueAt(workflow, path);
  const step = isObject(given) ? given : {};
  const kind = KINDS.find((each) => each in step);
  const callees = { tool: palette.tools, agent: palette.agents, workflow: palette.workflows }[kind as string];
  const callee = callees?.find(({ name }) => name === step[kind as Kind]);
  const index = path.at(-1) as number;
  const siblings = [valueAt(workflow, path.slice(0, -1))].flat().length;
  const shift = (by: 1 | -1): void => {
    apply(move(path, path.with(-1, by > 0 ? index + 2 : index - 1)));
    choose({ kind: "step", path: path.with(-1, index + by) });
  };

  const field = (listed: string): ReactNode => {
    const key = listed.replace("!", "");
    const required = listed.endsWith("!");
    const schema = stepSchema(palette, key);
    const at = [...path, key];
    if (key === "cases") return <Lists key={key} {...props} path={at} what="case" />;
    if (key === "parallel") return <Lists key={key} {...props} path={at} what="branch" />;
    if (key === "graph") return <GraphFields key={key} {...props} path={at} choose={choose} />;
    if (key === "with") return <Arguments key={key} {...props} path={at} callee={callee} />;
    if (LISTS.includes(key)) return !required && <Optional key={key} {...props} path={at} />;
    const namesCallee = key === kind && typeof step[key] === "string";
    const choices = namesCallee && callees && { enum: callees.map(({ name }) => name) };
    const asText = EXPRESSIONS.includes(key) && { type: "string" };
    return <Setting key={key} {...props} path={at} required={required} schema={{ ...schema, ...choices, ...asText }} />;
  };

  return (
    <>
      <div className="row">
        <h2 className="grow">{kind ? `The ${kind} step` : "A step of no kind"}</h2>
        <IconButton Icon={ArrowUp} label="Move it up" disabled={index === 0} onClick={() => shift(-1)} />
        <IconButton Icon={ArrowDown} label="Move it down" disabled={index === siblings - 1} onClick={() => shift(1)} />
        <IconButton
          Icon={Trash2}
          label="Delete it"
          onClick={() => {
            apply(remove(path));
            choose();
          }}
        />
      </div>
      {kind && ["id", `${kind}!`, ...KEYS[kind]].map(field)}
      <details open={MODIFIERS.slice(1).some((key) => key in step) || undefined}>
        <summary>Conditions and failures</summary>
        <div className="stack">{MODIFIERS.slice(1).map(field)}</div>
      </details>
    </>
  );
}

function Arguments({ callee, ...props }: StepProps & { callee: Callee | undefined }): ReactNode {
  const { path, workflow } = props;
  const given = valueAt(workflow, path);
  const declared = propertiesOf(callee?.input ?? {});
  const strays = Object.keys(isObject(given) ? given : {}).filter((key) => !declared.some(([name]) => name === key));
  const { declaration, description } = callee ?? {};
  if (declared.length === 0) return <Setting {...props} schema={stepSchema(props.palette, "with")} />;
  const tagOf = (name: string): ReactNode =>
    declaration &&
    ["act", "fetch"].includes(declaration.effect) &&
    !anyCovers(declaration.content, [name]) && <Badge tone="ask">destination</Badge>;
  return (
    <fieldset className="stack">
      <legend>with</legend>
      {description && (
        <small>
          <Exact lines text={shorten(description, 300)} />
        </small>
      )}
      {[...declared, ...strays.map((name): [string, JsonObject, boolean] => [name, {}, false])].map(
        ([name, schema, required]) => (
          <Setting key={name} {...props} path={[...path, name]} schema={schema} required={required} tag={tagOf(name)} />
        ),
      )}
    </fieldset>
  );
}

function Lists({ workflow, path, apply, what }: StepProps & { what: string }): ReactNode {
  const given = valueAt(workflow, path);
  const names = Object.keys(isObject(given) ? given : {});
  return (
    <fieldset className="stack tight">
      <legend>{path.at(-1)}</legend>
      <div className="row">
        {names.map((name) => (
          <Chip
            key={name}
            text={name}
            removeLabel={`Remove the ${what} ${name}`}
            onRemove={() => apply(set([...path, name], undefined))}
          />
        ))}
      </div>
      <Adder what={what} onAdd={(name) => names.includes(name) || apply(set([...path, name], []))} />
    </fieldset>
  );
}

function Optional({ palette, workflow, path, apply }: StepProps): ReactNode {
  const key = String(path.at(-1));
  const value = valueAt(workflow, path);
  const { description } = stepSchema(palette, key);
  return (
    <label className="field">
      {key}
      <select
        value={typeof value === "object" ? "steps" : String(value ?? "")}
        onChange={({ target }) => apply(set(path, target.value === "steps" ? [] : target.value || undefined))}
      >
        <option value="">None</option>
        {key === "on_error" && <option>continue</option>}
        <option value="steps">Steps, on the canvas</option>
      </select>
      {description && <small>{String(description)}</small>}
    </label>
  );
}
