/** The pieces of a conversation. A reply stands with the results of its calls, so no cut can part them. */
import type { ReplyPart, ToolOutcome } from "../core/messages.ts";
import type { LabelledOutcome } from "../gate/delivery.ts";

export type Outcome = ToolOutcome & Pick<LabelledOutcome, "handle" | "sealed">;

export type Attached = { name: string } & ({ text: string; handle: string } | { mediaType: string; data: string });

/** Words of the user's, or of Cordon's own. They may introduce a result that was long in coming. */
export interface Said {
  text: string;
  attachments?: readonly Attached[];
  outcome?: Outcome;
}

export interface Turn {
  /** Its number in its own run. */
  turn: number;
  reply: readonly ReplyPart[];
  /** One for each call in the reply. */
  outcomes: readonly Outcome[];
}

export type Entry = Said | Turn;

/** What an agent is asked, and what was said before that in its conversation. */
export interface Task extends Said {
  earlier?: readonly Entry[];
}
