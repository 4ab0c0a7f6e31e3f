import { type ReactNode, useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import { type SketchedList, sketch } from "../../src/config/sketch.ts";
import type { Kind } from "../../src/config/steps.ts";
import { isObject, type JsonObject, type Path } from "../../src/core/json.ts";
import type { Draft } from "../../src/runtime/editor/draft.ts";
import type { Palette } from "../../src/runtime/editor/palette.ts";
import { api, useChange, useRead } from "../api.ts";
import { Canvas, type Editing } from "../canvas/canvas.tsx";
import { idOf, pathOf, START } from "../canvas/layout.ts";
import { Badge } from "../parts/badge.tsx";
import { Dialog } from "../parts/dialog.tsx";
import { Exact } from "../parts/exact.tsx";
import { SplitDiff } from "../parts/split-diff.tsx";
import { Loaded, Notice, Refusal } from "../parts/states.tsx";
import "./editor.css";
import { type Edit, edited, insert, move, read, valueAt } from "./edits.ts";
import type { Chosen } from "./fields.tsx";
import { Findings, marksIn, untrustedIn } from "./findings.tsx";
import { addEdge } from "./graph-edits.ts";
import { nextEdge } from "./graph-forms.tsx";
import { Inspector } from "./inspector.tsx";
import { blankStep, Kinds } from "./kinds.tsx";
import { useCheck, useText } from "./use-draft.ts";
import { type YamlHandle, YamlPane } from "./yaml-pane.tsx";

export default function Editor({ name }: { name: string }): ReactNode {
  const palette = useRead("GET /v1/palette", {});
  const source = useRead("GET /v1/workflows/:id", { id: name });
  return (
    <Loaded query={palette}>
      {(palette) => (
        <Loaded query={source}>
          {({ file, text }) => <Workbench name={name} file={file} palette={palette} saved={text} />}
        </Loaded>
      )}
    </Loaded>
  );
}

interface WorkbenchProps {
  name: string;
  file: string;
  saved: string;
  palette: Palette;
}

/** The text is the one state. The canvas and the forms are drawn from it, and edit it. */
function Workbench({ name, file, saved, palette }: WorkbenchProps): ReactNode {
  const [text, setText] = useText(name, saved);
  const [chosen, setChosen] = useState<Chosen>();
  const [problem, setProblem] = useState<Error | null>(null);
  const [isSaving, setSaving] = useState(false);
  const checked = useCheck(name, text);
  const pane = useRef<YamlHandle>(null);
  const lastGood = useRef<JsonObject>({});
  const parsed = useMemo(() => read(text), [text]);
  const workflow = parsed ?? lastGood.current;
  lastGood.current = workflow;
  const outline = useMemo(() => sketch(workflow.steps), [workflow]);
  const { draft, isCurrent } = checked;
  const isChanged = text.trimEnd() !== saved.trimEnd();
  const save = useChange(
    () => api.call("PUT /v1/workflows/:id", { id: name, text, digest: draft?.digest ?? "" }),
    () => setSaving(false),
  );

  const apply = (edit: Edit): boolean => {
    try {
      setText(edited(text, edit));
      setProblem(null);
      return true;
    } catch (error) {
      setProblem(error as Error);
      return false;
    }
  };
  const add = (kind: Kind, at: Path): void => {
    if (apply(insert(at, blankStep(kind, palette, text, at)))) setChosen({ kind: "step", path: at });
  };
  const editing: Editing = {
    chosen: chosen ? `${chosen.kind === "slot" ? "before " : ""}${idOf(chosen.path)}` : START,
    choose(box) {
      const path = pathOf(box);
      setChosen(path && { kind: box.kind as Chosen["kind"], path });
    },
    join: (graph, from, to) => apply(addEdge(graph, from, to)) && setChosen(nextEdge(workflow, graph)),
    insert: add,
    move(from, to) {
      apply(move(from, to));
      setChosen(undefined);
    },
  };

  return (
    <div className="editor">
      <header className="row">
        <h1>{name}</h1>
        <small className="grow">
          in <Exact text={file} /> {isChanged && <Badge tone="ask">not saved</Badge>}
        </small>
        <button type="button" disabled={!isChanged} onClick={() => pane.current?.undo()}>
          Undo
        </button>
        {saved && !isChanged && (
          <Link className="button" href={`/launch/${name}`}>
            Run it
          </Link>
        )}
        <button
          type="button"
          className="primary"
          disabled={!isChanged || !isCurrent || !draft?.report.ok}
          onClick={() => setSaving(true)}
        >
          Review and save
        </button>
      </header>
      <section className="drawing" aria-label="Canvas">
        <Kinds
          palette={palette}
          isDisabled={!parsed}
          onChoose={(kind) => add(kind, placeAfter(chosen, workflow, outline))}
        />
        <div className="stage">
          <Canvas
            outline={outline}
            marksOf={marksIn(name, draft)}
            untrusted={untrustedIn(name, draft)}
            editing={parsed && editing}
          />
        </div>
        <Findings name={name} isBlank={text.trim() === ""} {...checked} onShow={(place) => pane.current?.show(place)} />
      </section>
      <section className="inspector stack" aria-label="Form" key={editing.chosen}>
        <Refusal error={problem} />
        {parsed ? (
          <Inspector palette={palette} workflow={workflow} apply={apply} chosen={chosen} choose={setChosen} />
        ) : (
          <Notice tone="ask">
            The canvas and the forms wait until the YAML can be read. They cannot follow an anchor that lies outside
            this workflow.
          </Notice>
        )}
      </section>
      <section className="source" aria-label="YAML">
        <YamlPane ref={pane} text={text} onChange={setText} draft={isCurrent ? draft : undefined} />
      </section>
      {isSaving && draft && (
        <Dialog isWide title={`Save to ${file}`} verb="Save" change={save} onClose={() => setSaving(false)}>
          <Review draft={draft} />
        </Dialog>
      )}
    </div>
  );
}

function Review({ draft }: { draft: Draft }): ReactNode {
  return (
    <>
      <p>This is the whole change to the file. It is recorded under your name, and is in force at once.</p>
      <div className="file">
        <SplitDiff hunks={draft.diff} />
      </div>
      {!draft.report.strict && (
        <Notice tone="ask">
          Untrusted data can steer a call here, so a person will be asked each time that it does.
        </Notice>
      )}
    </>
  );
}

/** With a step chosen, the next goes after it. With a node or an edge, it goes at the end of that one's steps. */
function placeAfter(chosen: Chosen | undefined, workflow: JsonObject, outline: SketchedList): Path {
  if (chosen?.kind === "slot") return chosen.path;
  const value = chosen && valueAt(workflow, chosen.path);
  if (!chosen || value === undefined) return ["steps", outline.steps.length];
  if (chosen.kind === "step") return chosen.path.with(-1, Number(chosen.path.at(-1)) + 1);
  const list = chosen.kind === "edge" || (isObject(value) && "do" in value) ? [...chosen.path, "do"] : chosen.path;
  return [...list, [valueAt(workflow, list) ?? []].flat().length];
}
