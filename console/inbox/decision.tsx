import { type ReactNode, useEffect, useState } from "react";
import { Refusal } from "../parts/states.tsx";

/** The second half of a double click must not decide the next thing, which appears in the same place. */
const ARMING_MS = 600;

interface DecisionProps {
  mayDecide: boolean;
  change: { isPending: boolean; error: Error | null };
  children: ReactNode;
}

export function Decision({ mayDecide, change, children }: DecisionProps): ReactNode {
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);
  return (
    <footer className="decision">
      <Refusal error={change.error} />
      {mayDecide ? (
        <fieldset className="row end" aria-label="Your decision" disabled={!isArmed || change.isPending}>
          {children}
        </fieldset>
      ) : (
        <p>This is for someone else to decide.</p>
      )}
    </footer>
  );
}
