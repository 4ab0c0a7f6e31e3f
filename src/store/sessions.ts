import { hash, randomBytes } from "node:crypto";
import type { Assertion, Basis } from "../core/basis.ts";
import type { Database } from "./database.ts";
import { Expiring } from "./expiring.ts";
import type { Keyring } from "./keyring.ts";

export interface Session {
  id: string;
  /** A `link` lets nobody in. It is traded, once, for a `browser`. */
  kind: "browser" | "device" | "link";
  principal: string;
  basis: Basis;
  /** What showed who it was, for the record. */
  from: string;
  since: number;
  until: number;
  digest: string;
}

/** A device that has asked to be signed in. */
export interface DeviceRequest {
  digest: string;
  address: string;
  until: number;
  /** Who has said yes. */
  answer?: "denied" | { basis: Basis; via: string };
}

const SECRET = /^cordon_(ses_[\da-f]{20})_[\da-f]{64}$/;
const MOST_FOR_ONE = 50;

export function isSessionSecret(text: string): boolean {
  return SECRET.test(text);
}

/** What is derived from another credential, and kept only for a while. Of a secret of Cordon's, only the hash is. */
export class Sessions {
  /** By user code. */
  readonly devices: Expiring<DeviceRequest>;
  /** By principal: the JWT that a service showed last, for tools that act as it. */
  readonly subjects: Expiring<Assertion>;
  /** By server: the tokens that `cordon login` has been given on this machine. */
  readonly logins: Expiring<{ token: string; until: number }>;
  readonly #sessions: Expiring<Session>;
  readonly #keys: Keyring;

  constructor(database: Database, keys: Keyring) {
    this.devices = new Expiring(database, keys, "device");
    this.subjects = new Expiring(database, keys, "subject");
    this.logins = new Expiring(database, keys, "login");
    this.#sessions = new Expiring(database, keys, "session");
    this.#keys = keys;
  }

  /** A principal who has too many loses the oldest. */
  async create(given: Omit<Session, "id" | "digest" | "since">): Promise<Session & { secret: string }> {
    const { kind, principal, from, until } = given;
    const id = this.#prefixOf(principal) + randomBytes(5).toString("hex");
    const secret = `cordon_${id}_${randomBytes(32).toString("hex")}`;
    const session = { ...given, id, since: Date.now(), digest: hash("sha256", secret) };
    const expires_at = new Date(until).toISOString();
    await this.#sessions.set(id, session, { type: "session.started", id, kind, principal, via: from, expires_at });
    await this.end((await this.list(principal)).slice(MOST_FOR_ONE), principal);
    return { ...session, secret };
  }

  get(id: string): Promise<Session | undefined> {
    return this.#sessions.get(id);
  }

  async find(secret: string): Promise<Session | undefined> {
    const id = SECRET.exec(secret)?.[1];
    const found = id ? await this.get(id) : undefined;
    return found?.digest === hash("sha256", secret) ? found : undefined;
  }

  /** Newest first. */
  async list(principal?: string): Promise<Session[]> {
    const all = await this.#sessions.list(principal && this.#prefixOf(principal));
    return all.filter((each) => each.principal === (principal ?? each.principal)).sort((a, b) => b.since - a.since);
  }

  /** Ends these, and all that came from them. Resolves to those that it was this call that ended. */
  async end(sessions: readonly Session[], by: string): Promise<Session[]> {
    const ended: Session[] = [];
    for (const { id, principal } of sessions) {
      const taken = await this.#sessions.take(id, { type: "session.ended", id, principal, by });
      if (!taken) continue;
      const heirs = (await this.list(principal)).filter(({ basis }) => basis.kind === "session" && basis.id === id);
      ended.push(taken, ...(await this.end(heirs, by)));
    }
    return ended;
  }

  /** Replaces what the provider has said, unless `edit` gives nothing. Resolves to whether it did. */
  async reassert(id: string, edit: (old: Assertion) => Assertion | undefined): Promise<boolean> {
    const replaced = await this.#sessions.change(id, (session) => {
      const basis = session.basis.kind === "oidc" ? edit(session.basis) : undefined;
      return basis && { ...session, basis };
    });
    return replaced !== undefined;
  }

  subjectName(principal: string): string {
    return this.#keys.blind("sub", ["subject", principal]);
  }

  /** One principal's ids start alike, so that they are found without opening everyone's. */
  #prefixOf(principal: string): string {
    return this.#keys.blind("ses", ["session", principal]).slice(0, 14);
  }
}
