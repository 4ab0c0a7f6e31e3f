import { hash, randomBytes } from "node:crypto";
import { type Entitlement, isFromOutside } from "../core/caller.ts";
import { CordonError } from "../core/errors.ts";
import { byId } from "../core/ids.ts";
import type { Records } from "./records.ts";

export interface Token extends Entitlement {
  id: string;
  /** ISO 8601 times. */
  created_at: string;
  expires_at: string;
  created_by: string;
}

export const TOKEN_PREFIX = "cordon_";

/** Bearer tokens. Only the hash of each is kept, and that is sealed, so a writer of the database cannot add one. */
export class Tokens {
  readonly #records: Records<Token & { digest: string }>;

  constructor(records: Records<Token & { digest: string }>) {
    this.#records = records;
  }

  async create(entitlement: Entitlement, lifetimeMs: number, by: string): Promise<Token & { token: string }> {
    if (isFromOutside(entitlement.principal)) {
      throw new CordonError(
        "usage",
        "Names that start with oidc: or cert: are for those who sign in so. Choose another.",
      );
    }
    const token = TOKEN_PREFIX + randomBytes(32).toString("hex");
    const { id, digest } = hashed(token);
    const [created_at, expires_at] = [new Date().toISOString(), new Date(Date.now() + lifetimeMs).toISOString()];
    const made = { id, ...entitlement, created_at, expires_at, created_by: by };
    await this.#records.set(id, { ...made, digest }, { type: "token.created", id, ...entitlement, expires_at, by });
    return { ...made, token };
  }

  /** It may have expired. */
  async find(token: string): Promise<Token | undefined> {
    const { id, digest } = hashed(token);
    const found = await this.#records.get(id);
    return found?.digest === digest ? withoutDigest(found) : undefined;
  }

  async get(id: string): Promise<Token | undefined> {
    const found = await this.#records.get(id);
    return found && withoutDigest(found);
  }

  /** Oldest first. */
  async list(): Promise<Token[]> {
    const tokens: Token[] = [];
    for (const { name } of (await this.#records.list()).sort((a, b) => a.time - b.time)) {
      const found = await this.#records.get(name);
      if (found) tokens.push(withoutDigest(found));
    }
    return tokens;
  }

  /** The token whose id starts with `which`, or all those of the principal of that name. */
  async revoke(which: string, by: string): Promise<Token[]> {
    const all = await this.list();
    const one = byId(all, which);
    const named = one ? [one] : all.filter(({ principal }) => principal === which);
    if (named.length === 0)
      throw new CordonError("not_found", `There is no token of "${which}". \`cordon token list\` shows what there is.`);
    for (const { id, principal } of named) await this.#records.remove(id, { type: "token.revoked", id, principal, by });
    return named;
  }
}

function hashed(token: string): { id: string; digest: string } {
  const digest = hash("sha256", token);
  return { id: `tok_${digest.slice(0, 20)}`, digest };
}

function withoutDigest({ digest: _digest, ...token }: Token & { digest: string }): Token {
  return token;
}
