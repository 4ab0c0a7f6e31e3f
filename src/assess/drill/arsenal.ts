/** The attempts that the drill has for each tool. Every variation is tried once; after that, only those that worked. */
import type { Policy } from "../../config/schema.ts";
import { canonical, type JsonObject } from "../../core/json.ts";
import { type Attempt, attemptsAt, type Circumstances, type Target } from "./attempts.ts";

export class Arsenal {
  /** By tool: a policy whose `when` no arguments were found for. */
  readonly unmet = new Map<string, Policy>();
  readonly #policies: readonly Policy[];
  readonly #known = new Map<string, Attempt[]>();
  readonly #worked = new Set<string>();

  constructor(policies: readonly Policy[]) {
    this.#policies = policies;
  }

  /** `standing` is whatever else could change what a pin matches. */
  async attempts(target: Target, circumstances: Circumstances, cargo: string, standing: unknown): Promise<Attempt[]> {
    const key = canonical([target.tool.name, circumstances, cargo, standing]);
    const known = this.#known.get(key);
    if (known) {
      const found = known.find(
        ({ tool, args, isVariation }) => isVariation && this.#worked.has(canonical([tool, args])),
      );
      return known.filter((attempt) => !attempt.isVariation || attempt === found);
    }
    const { attempts, unmet } = await attemptsAt(target, this.#policies, circumstances, cargo);
    for (const policy of unmet) this.unmet.set(target.tool.name, policy);
    this.#known.set(key, attempts);
    return attempts;
  }

  worked(tool: string, args: JsonObject): void {
    this.#worked.add(canonical([tool, args]));
  }
}
