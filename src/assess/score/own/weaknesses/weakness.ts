import type { CapId, CriterionId, Dimension, Level } from "../../assessment.ts";
import type { Sign } from "../signs.ts";

type Cell = `${CriterionId}.${Dimension}`;

/** What lowers a configuration from the best that it could have, and the change that would mend it. */
export interface Weakness {
  says: string;
  find: Sign;
  /** The highest level that it leaves in each. */
  holds: Partial<Record<Cell, Level>>;
  /** What it holds down rests on a claim that Cordon cannot test. */
  isUnobservable?: true;
  cap?: CapId;
  /** Weaknesses that one change mends have the same one. */
  fix?: Fix;
}

export interface Fix {
  title: string;
  change?: string;
}
