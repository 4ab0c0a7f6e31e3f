import type { UseMutationResult } from "@tanstack/react-query";
import { type ReactNode, useId, useState } from "react";
import { useChange } from "../api.ts";
import { Form } from "./form.tsx";
import { Refusal } from "./states.tsx";

interface DialogProps {
  title: string;
  /** What its button says, and does. */
  verb?: string;
  change?: UseMutationResult<unknown, Error, void>;
  isReady?: boolean;
  isWide?: boolean;
  onClose(): void;
  children: ReactNode;
}

const open = (dialog: HTMLDialogElement | null): void => dialog?.showModal();

export function Dialog({ title, verb, change, isReady = true, isWide, onClose, children }: DialogProps): ReactNode {
  const id = useId();
  return (
    <dialog ref={open} className={isWide ? "wide" : undefined} aria-labelledby={id} onClose={onClose}>
      <Form className="stack" onSubmit={() => change?.mutate()}>
        <h2 id={id}>{title}</h2>
        {children}
        <Refusal error={change?.error ?? null} />
        <div className="row end">
          <button type="button" onClick={(event) => event.currentTarget.closest("dialog")?.close()}>
            {verb ? "Go back" : "Close"}
          </button>
          {verb && (
            <button type="submit" className="primary" disabled={!isReady || change?.isPending}>
              {verb}
            </button>
          )}
        </div>
      </Form>
    </dialog>
  );
}

interface ConfirmedProps {
  verb: string;
  title: string;
  act(): Promise<unknown>;
  children: ReactNode;
}

/** A button for what cannot be taken back. */
export function Confirmed({ verb, title, act, children }: ConfirmedProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const change = useChange(act, () => setOpen(false));
  const close = (): void => {
    setOpen(false);
    change.reset();
  };
  return (
    <>
      <button type="button" className="danger" onClick={() => setOpen(true)}>
        {verb}
      </button>
      {isOpen && (
        <Dialog title={title} verb={verb} change={change} onClose={close}>
          <p>{children}</p>
        </Dialog>
      )}
    </>
  );
}
