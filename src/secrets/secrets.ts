import type { ExchangeConfig } from "../config/identity.ts";
import { readTextFile } from "../config/text-file.ts";
import { type HeaderRefs, type SecretRef, showSecretRef } from "../config/values.ts";
import { CordonError, messageOf } from "../core/errors.ts";
import type { Redactor } from "./redactor.ts";

export interface SecretSources {
  env: Readonly<Record<string, string | undefined>>;
  /** In place of the disk. */
  file?(path: string): string;
  vault(name: string): Promise<string | undefined>;
  command(argv: readonly string[]): Promise<string>;
  exchange?(principal: string, wanted: ExchangeConfig): Promise<string>;
}

/** A password manager may take a second or want a touch, which is too much to ask on every turn. */
const COMMAND_REUSE_MS = 60_000;

/** Turns references into values at the moment of use. The redactor learns each value before anyone else has it. */
export class Secrets {
  readonly redactor: Redactor;
  readonly #sources: SecretSources;
  /** Whose own credentials these may be. What is shared between principals has none. */
  #principal: string | undefined;
  #commands = new Map<string, { value: Promise<string>; until: number }>();

  constructor(sources: SecretSources, redactor: Redactor) {
    this.#sources = sources;
    this.redactor = redactor;
  }

  /** The same secrets, and one principal's own beside them. */
  of(principal: string | undefined): Secrets {
    const own = new Secrets(this.#sources, this.redactor);
    own.#principal = principal;
    own.#commands = this.#commands;
    return own;
  }

  async exchanged(wanted: ExchangeConfig): Promise<string> {
    if (this.#principal !== undefined && this.#sources.exchange) return this.#sources.exchange(this.#principal, wanted);
    const target = wanted.audience ?? wanted.resource;
    throw new CordonError("secret", `The credential for ${target} is each principal's own, and this acts for none.`);
  }

  async reveal(ref: SecretRef): Promise<string> {
    const value = await this.#read(ref).then(
      (text) => text?.trim(),
      (error: unknown) => {
        // What is said of a file begins with its name.
        const from = ref.file ? "" : ` from ${showSecretRef(ref)}`;
        throw new CordonError("secret", `Cannot read a secret${from}: ${messageOf(error)}`);
      },
    );
    if (!value) throw new CordonError("secret", `A secret is missing: ${showSecretRef(ref)} ${remedy(ref)}`);
    this.redactor.learn(value);
    // Secrets travel in headers, and a password manager may print notes after the first line.
    if (/[\r\n]/.test(value)) {
      throw new CordonError("secret", `A secret must be one line, and ${showSecretRef(ref)} gives several.`);
    }
    return (ref.prefix ?? "") + value;
  }

  async headers(refs: HeaderRefs): Promise<Record<string, string>> {
    const headers: Record<string, string> = {};
    for (const [name, value] of Object.entries(refs)) {
      headers[name] = typeof value === "string" ? value : await this.reveal(value);
    }
    return headers;
  }

  /** Teaches the redactor secrets that a run may come across without using them. Commands run only on use. */
  async learn(refs: readonly SecretRef[]): Promise<void> {
    await Promise.allSettled(refs.filter((ref) => !ref.command).map((ref) => this.reveal(ref)));
  }

  async #read({ env, file, vault, command = [] }: SecretRef): Promise<string | undefined> {
    if (env) return this.#sources.env[env];
    if (file) return (this.#sources.file ?? readTextFile)(file);
    if (vault) return this.#sources.vault(vault);
    const key = JSON.stringify(command);
    const recent = this.#commands.get(key);
    if (recent && recent.until > Date.now()) return recent.value;
    const value = this.#sources.command(command);
    this.#commands.set(key, { value, until: Date.now() + COMMAND_REUSE_MS });
    value.catch(() => this.#commands.delete(key));
    return value;
  }
}

function remedy(ref: SecretRef): string {
  if (ref.env) return "is not set. Export it, or name a file that sets it with --env-file.";
  if (ref.file) return "is empty.";
  return ref.vault ? `does not exist. Add it with \`cordon secret set ${ref.vault}\`.` : "printed nothing.";
}
