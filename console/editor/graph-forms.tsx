import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { asText, isObject, type JsonObject, type Path } from "../../src/core/json.ts";
import { IconButton } from "../parts/buttons.tsx";
import { Choice } from "../parts/controls.tsx";
import { Exact } from "../parts/exact.tsx";
import { Labelled, propertiesOf } from "../parts/schema-form.tsx";
import { type Edit, remove, set, valueAt } from "./edits.ts";
import { Adder, type Chosen, type FormProps, Setting } from "./fields.tsx";
import { addEdge, addNode, removeNode, renameNode, setRole, spellOut } from "./graph-edits.ts";

type PartProps = FormProps & { path: Path; choose(chosen?: Chosen): void };

export function GraphFields({ choose, ...props }: PartProps): ReactNode {
  const { path, apply } = props;
  return (
    <>
      <Adder
        what="node"
        onAdd={(name) => apply(addNode(path, name)) && choose({ kind: "node", path: [...path, "nodes", name] })}
      />
      <small>Press a node or an edge to change it. To join two nodes, drag from the dot below one to the other.</small>
      <Settings {...props} of="graph" but={["start", "end", "nodes", "edges"]} />
    </>
  );
}

export function NodeForm({ choose, ...props }: PartProps): ReactNode {
  const { path, workflow, apply } = props;
  const graph = path.slice(0, -2);
  const name = String(path.at(-1));
  const node = valueAt(workflow, path);
  const chooseNode = (next: string): void => choose({ kind: "node", path: path.with(-1, next) });
  const join = (to: string): Edit => addEdge(graph, name, to);
  return (
    <>
      <Heading title={`The node ${name}`} onDelete={() => apply(removeNode(graph, name)) && choose(holderOf(graph))} />
      <small>Press a kind of step, above the canvas, to add it to this node.</small>
      <form
        className="row"
        action={(form) => {
          const next = String(form.get("name")).trim();
          if (next !== name && apply(renameNode(graph, name, next))) chooseNode(next);
        }}
      >
        <input className="grow" name="name" required aria-label="Its name" defaultValue={name} />
        <button type="submit">Rename</button>
      </form>
      <div className="row">
        {(["start", "end"] as const).map((role) => (
          <label key={role} className="row">
            <input
              type="checkbox"
              checked={[valueAt(workflow, [...graph, role])].flat().includes(name)}
              onChange={({ target }) => apply(setRole(graph, role, name, target.checked))}
            />
            {role === "start" ? "The graph starts here" : "It gives the result"}
          </label>
        ))}
      </div>
      <Labelled
        label="A new edge to"
        schema={{ enum: namesIn(workflow, graph) }}
        value={undefined}
        onChange={(to) => apply(join(String(to))) && choose(nextEdge(workflow, graph))}
        Control={Choice}
      />
      <Adder
        what="node after it"
        onAdd={(next) => apply(inTurn(addNode(graph, next), join(next))) && chooseNode(next)}
      />
      <Settings
        {...props}
        of="node"
        but={["do"]}
        apply={isObject(node) && "do" in node ? apply : (edit) => apply(inTurn(spellOut(path), edit))}
      />
    </>
  );
}

export function EdgeForm({ choose, ...props }: PartProps): ReactNode {
  const { path, workflow, apply } = props;
  const graph = path.slice(0, -2);
  const [from, to, steps] = ["from", "to", "do"].map((key) => valueAt(workflow, [...path, key]));
  return (
    <>
      <Heading
        title={`The edge from ${asText(from ?? "")} to ${asText(to ?? "")}`}
        onDelete={() => apply(remove(path)) && choose(holderOf(graph))}
      />
      {["from", "to"].map((key) => (
        <Setting key={key} {...props} required path={[...path, key]} schema={{ enum: namesIn(workflow, graph) }} />
      ))}
      <Settings {...props} of="edge" but={["from", "to", "do"]} />
      <label className="row">
        <input
          type="checkbox"
          checked={steps !== undefined}
          onChange={({ target }) => apply(set([...path, "do"], target.checked ? [] : undefined))}
        />
        Steps, on the canvas, whose result takes the message's place
      </label>
    </>
  );
}

/** The edge that is about to be added. */
export function nextEdge(workflow: JsonObject, graph: Path): Chosen {
  return { kind: "edge", path: [...graph, "edges", [valueAt(workflow, [...graph, "edges"]) ?? []].flat().length] };
}

function Settings({ of, but, ...props }: FormProps & { path: Path; of: string; but: string[] }): ReactNode {
  return propertiesOf(valueAt(props.palette.schema, ["$defs", of]) as JsonObject)
    .filter(([key]) => !but.includes(key))
    .map(([key, schema]) => (
      <Setting
        key={key}
        {...props}
        path={[...props.path, key]}
        schema={key === "if" ? { ...schema, type: "string" } : schema}
      />
    ));
}

function Heading({ title, onDelete }: { title: string; onDelete(): void }): ReactNode {
  return (
    <div className="row">
      <h2 className="grow">
        <Exact text={title} />
      </h2>
      <IconButton Icon={Trash2} label="Delete it" onClick={onDelete} />
    </div>
  );
}

function namesIn(workflow: JsonObject, graph: Path): string[] {
  const nodes = valueAt(workflow, [...graph, "nodes"]);
  return Object.keys(isObject(nodes) ? nodes : {});
}

function holderOf(graph: Path): Chosen {
  return { kind: "step", path: graph.slice(0, -1) };
}

function inTurn(...edits: Edit[]): Edit {
  return (document) => {
    for (const edit of edits) edit(document);
  };
}
