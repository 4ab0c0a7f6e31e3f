import { type ReactNode, useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import { sketch } from "../../src/config/sketch.ts";
import type { Kind } from "../../src/config/steps.ts";
import { showPath } from "../../src/core/fields.ts";
import type { JsonObject, Path } from "../../src/core/json.ts";
import type { Palette } from "../../src/runtime/editor/palette.ts";
import { api, useChange, useRead } from "../api.ts";
import { Canvas, type Editing } from "../canvas/canvas.tsx";
import { START } from "../canvas/layout.ts";
import { Badge } from "../parts/badge.tsx";
import { Dialog } from "../parts/dialog.tsx";
import { Exact } from "../parts/exact.tsx";
import { SplitDiff } from "../parts/split-diff.tsx";
import { Loaded, Notice, Refusal } from "../parts/states.tsx";
import "./editor.css";
import { type Edit, edited, insert, move, read, valueAt } from "./edits.ts";
import { Findings, marksIn, untrustedIn } from "./findings.tsx";
import { blankStep, Kinds } from "./kinds.tsx";
import { StepForm } from "./step-form.tsx";
import { useCheck, useText } from "./use-draft.ts";
import { WorkflowForm } from "./workflow-form.tsx";
import { type YamlHandle, YamlPane } from "./yaml-pane.tsx";

export default function Editor({ name }: { name: string }): ReactNode {
  const [palette, source] = [useRead("GET /v1/palette", {}), useRead("GET /v1/workflows/:id", { id: name })];
  return (
    <Loaded query={palette}>
      {(palette) => (
        <Loaded query={source}>{({ file, text }) => <Workbench {...{ name, file, palette }} saved={text} />}</Loaded>
      )}
    </Loaded>
  );
}

type Chosen = { path: Path; isSlot?: boolean };

/** The text is the one state. The canvas and the forms are drawn from it, and edit it. */
function Workbench({
  name,
  file,
  saved,
  palette,
}: {
  name: string;
  file: string;
  saved: string;
  palette: Palette;
}): ReactNode {
  const [text, setText] = useText(name, saved);
  const [chosen, setChosen] = useState<Chosen>();
  const [problem, setProblem] = useState<Error | null>(null);
  const [isSaving, setSaving] = useState(false);
  const [checked, pane, lastGood] = [useCheck(name, text), useRef<YamlHandle>(null), useRef<JsonObject>({})];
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

  const apply = (edit: Edit): void => {
    try {
      setText(edited(text, edit));
      setProblem(null);
    } catch (error) {
      setProblem(error as Error);
    }
  };
  const add = (kind: Kind, at: Path): void => {
    apply(insert(at, blankStep(kind, palette, text)));
    setChosen({ path: at });
  };
  const editing: Editing = {
    chosen: chosen ? `${chosen.isSlot ? "before " : ""}${showPath(chosen.path)}` : START,
    choose: (box) =>
      setChosen(
        box.kind === "step"
          ? { path: box.step.path }
          : box.kind === "slot"
            ? { path: box.path, isSlot: true }
            : undefined,
      ),
    insert: add,
    move(from, to) {
      apply(move(from, to));
      setChosen(undefined);
    },
  };
  const step = chosen && !chosen.isSlot ? valueAt(workflow, chosen.path) : undefined;
  // With a step chosen, the next goes after it.
  const next = (): Path => {
    if (!chosen) return ["steps", outline.steps.length];
    return chosen.isSlot ? chosen.path : chosen.path.with(-1, Number(chosen.path.at(-1)) + 1);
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
        <Kinds palette={palette} isDisabled={!parsed} onChoose={(kind) => add(kind, next())} />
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
        {!parsed ? (
          <Notice tone="ask">
            The canvas and the forms wait until the YAML can be read. They cannot follow an anchor that lies outside
            this workflow.
          </Notice>
        ) : chosen?.isSlot ? (
          <Notice tone="plain">Choose a kind of step, above the canvas, to put here.</Notice>
        ) : chosen && step ? (
          <StepForm
            {...{ palette, workflow, apply }}
            path={chosen.path}
            choose={(path) => setChosen(path && { path })}
          />
        ) : (
          <WorkflowForm {...{ palette, workflow, apply }} />
        )}
      </section>
      <section className="source" aria-label="YAML">
        <YamlPane ref={pane} text={text} onChange={setText} draft={isCurrent ? draft : undefined} />
      </section>
      {isSaving && draft && (
        <Dialog isWide title={`Save to ${file}`} verb="Save" change={save} onClose={() => setSaving(false)}>
          <p>This is the whole change to the file. It is recorded under your name, and is in force at once.</p>
          <div className="file">
            <SplitDiff hunks={draft.diff} />
          </div>
          {!draft.report.strict && (
            <Notice tone="ask">
              Untrusted data can steer a call here, so a person will be asked each time that it does.
            </Notice>
          )}
        </Dialog>
      )}
    </div>
  );
}
