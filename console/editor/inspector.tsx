import type { ReactNode } from "react";
import { Notice } from "../parts/states.tsx";
import { valueAt } from "./edits.ts";
import type { Chosen, FormProps } from "./fields.tsx";
import { EdgeForm, NodeForm } from "./graph-forms.tsx";
import { StepForm } from "./step-form.tsx";
import { WorkflowForm } from "./workflow-form.tsx";

const FORMS = { step: StepForm, node: NodeForm, edge: EdgeForm };

interface InspectorProps extends FormProps {
  chosen: Chosen | undefined;
  choose(chosen?: Chosen): void;
}

/** The form for what is chosen, or for the workflow if that is no longer there. */
export function Inspector({ chosen, choose, ...props }: InspectorProps): ReactNode {
  if (chosen?.kind === "slot")
    return <Notice tone="plain">Choose a kind of step, above the canvas, to put here.</Notice>;
  if (!chosen || valueAt(props.workflow, chosen.path) === undefined) return <WorkflowForm {...props} />;
  const Form = FORMS[chosen.kind];
  return <Form {...props} path={chosen.path} choose={choose} />;
}
