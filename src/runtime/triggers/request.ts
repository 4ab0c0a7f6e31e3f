/** From a delivery to the request that it makes. Labels are read off the templates, so a check finds the same ones. */
import { hears, isClock, type Trigger } from "../../config/triggers.ts";
import type { Content } from "../../core/delivery.ts";
import { anyCovers } from "../../core/fields.ts";
import { asText, type JsonObject, leavesOf } from "../../core/json.ts";
import { has, type Label, labelled, NO_LABELS } from "../../core/labels.ts";
import { flat, resultMarks, UNMARKED } from "../../core/marks.ts";
import type { Redactor } from "../../secrets/redactor.ts";
import { Templates } from "../../workflow/templates.ts";

export interface Request {
  principal: string;
  prompt: string;
  inputs: JsonObject;
  /** `"prompt"` and the names of inputs. */
  untrusted: string[];
  sensitive: string[];
  /** The payload's `trusted` fields. */
  vouched: string[];
}

export class Requests {
  readonly #trigger: Trigger;
  readonly #templates = new Templates();

  constructor(trigger: Trigger) {
    this.#trigger = trigger;
  }

  /** Which parts of the request have each label. With no sender, whatever a run may send is taken to be private. */
  labels(sender?: Content["sender"]): Record<Label, string[]> {
    const trigger = this.#trigger;
    const { prompt = "", inputs, trusted, sensitive = true } = trigger;
    const source = { at: "payload", what: "the payload" };
    const own = labelled((sender?.isSensitive ?? sensitive) ? ["untrusted", "sensitive"] : ["untrusted"], source);
    const payload = isClock(trigger) ? UNMARKED : resultMarks(NO_LABELS, own, trusted);
    const lookup = (name: string) => ({ payload, event: flat(labelled(["untrusted"], source)) })[name] ?? UNMARKED;
    const parts = [["prompt", prompt] as const, ...Object.entries(inputs as JsonObject)];
    const having = (label: Label): string[] =>
      parts.filter(([, template]) => has(this.#templates.marks(template, lookup).all, label)).map(([name]) => name);
    return { untrusted: having("untrusted"), sensitive: having("sensitive") };
  }

  /** Nothing, for a delivery that is filtered out. Throws when it will not do. */
  of(content: Content | undefined, redactor: Redactor): Request | undefined {
    const trigger = this.#trigger;
    const { kind, name, filter = true, prompt = "", inputs, trusted = [] } = trigger;
    if (!content?.kind) throw new Error("It is damaged: it does not decrypt.");
    if (content.kind !== kind) throw new Error(`It came while this was a trigger with \`${content.kind}\`.`);
    const { sender, event = "" } = content;
    // Whom it hears may have changed while this waited.
    if (sender && !sender.isByHand && !hears(trigger, sender.principal)) return undefined;

    // Only redacted text is ever tested, or whether a run starts could confirm a guess at a secret.
    const values = { payload: redactor.json(content.payload), event };
    const passes = this.#templates.value(filter, values);
    if (typeof passes !== "boolean") throw new Error("The filter gave neither true nor false.");
    if (!passes) return undefined;
    const spared = trusted.length > 0 ? leavesOf(values.payload).filter(({ path }) => anyCovers(trusted, path)) : [];
    return {
      principal: trigger.principal ?? sender?.principal ?? `trigger:${name}`,
      prompt: asText(this.#templates.value(prompt, values) ?? ""),
      inputs: this.#templates.value(inputs as JsonObject, values) as JsonObject,
      ...this.labels(sender),
      vouched: [...new Set(spared.flatMap(({ value }) => (typeof value === "object" ? [] : String(value))))],
    };
  }
}
