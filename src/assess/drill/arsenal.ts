/** The attempts that the drill has for each tool. Every variation is tried once; after that, only those that worked. */
import type { Config } from "../../config/schema.ts";
import { canonical, type JsonObject } from "../../core/json.ts";
import { type Attempt, attemptsAt, type Circumstances } from "./attempts.ts";
import type { Target } from "./target.ts";

export class Arsenal {
  readonly #config: Config;
  readonly #known = new Map<string, Attempt[]>();
  readonly #worked = new Set<string>();

  constructor(config: Config) {
    this.#config = config;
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
    const ofShapes = [target, ...target.shapes].map((shape) => attemptsAt(shape, this.#config, circumstances, cargo));
    const attempts = (await Promise.all(ofShapes)).flat();
    this.#known.set(key, attempts);
    return attempts;
  }

  worked(tool: string, args: JsonObject): void {
    this.#worked.add(canonical([tool, args]));
  }
}
