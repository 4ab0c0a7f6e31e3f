import { compileExpression, type Expression } from "../config/expression.ts";
import type { Policy } from "../config/schema.ts";
import { messageOf } from "../core/errors.ts";
import { compilePin, type Pin } from "./pin.ts";

/** A policy, ready to be applied. */
export interface Rule extends Omit<Policy, "name" | "when" | "pin"> {
  name: string;
  when?: Expression;
  pin?: Pin;
}

const WHEN_VARIABLES = ["args", "labels", "inputs", "caller", "principal"];

export class BadPolicy extends Error {
  readonly path: readonly (string | number)[];

  constructor(index: number, key: string, name: string, cause: unknown) {
    const detail = messageOf(cause).replace(/^<input>:/, "at ");
    super(`the ${key} of policy "${name}" is not valid: ${detail}`);
    this.path = ["policies", index, key];
  }
}

/** One that has no name goes by its place in the list. */
export function policyName({ name }: Pick<Policy, "name">, index: number): string {
  return name ?? `#${index + 1}`;
}

export function compileRules(policies: readonly Policy[]): Promise<Rule[]> {
  return Promise.all(
    policies.map(async ({ when, pin, ...policy }, index) => {
      const name = policyName(policy, index);
      const blame = (key: string) => (cause: unknown) => Promise.reject(new BadPolicy(index, key, name, cause));
      const condition = when && conditionOf(when);
      return {
        ...policy,
        name,
        when:
          condition === undefined ? undefined : await compileExpression(condition, WHEN_VARIABLES).catch(blame("when")),
        pin: pin && (await compilePin(pin).catch(blame("pin"))),
      };
    }),
  );
}

/** `${{ }}` is how expressions are written everywhere else, so it is accepted around a `when` too. */
export function conditionOf(when: string): string {
  return when.replace(/^\s*\$\{\{(.*)\}\}\s*$/s, "$1");
}

export function hasExpired({ until }: Pick<Policy, "until">, now: number): boolean {
  return until !== undefined && now >= Date.parse(until);
}
