import { relative, sep } from "node:path";
import ignore from "ignore";
import { isInside, lineage, nameOf } from "../core/paths.ts";
import { realOrSame } from "./tree.ts";

/** Files that usually hold credentials, written as in .gitignore and matched in any letter case. */
const SECRET_FILES = `
  .env .env.* *.env .envrc .dev.vars !.env.example !.env.sample !.env.template
  *.pem *.key *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx *.gpg id_rsa* id_dsa* id_ecdsa* id_ed25519*
  .ssh .gnupg .aws .azure .kube .docker .password-store **/.config/gcloud **/.config/gh
  .npmrc .yarnrc.yml .pypirc .netrc _netrc .pgpass .my.cnf .htpasswd .git-credentials **/.git/**/config .vault-token
  credentials credentials.json credentials.toml credentials.y*ml .credentials.json !credentials/
  secrets.json secrets.toml secrets.y*ml service-account*.json client_secret*.json kubeconfig
  *.tfstate *.tfstate.* *.tfvars .*_history
  !**/node_modules/**/*.pem !**/site-packages/**/*.pem
`
  .trim()
  .split(/\s+/);

/** What no tool may see in a workspace. */
export class Hidden {
  readonly #rules: readonly (readonly string[])[];
  readonly #paths: ReadonlySet<string>;
  /** Most runs look at no file, so these are made on first use. */
  #matchers: Matchers | undefined;

  /** `paths` are absolute: Cordon's home, its master key, and the files that secrets are read from. */
  constructor(root: string, lists: readonly (readonly string[])[], paths: readonly string[]) {
    this.#rules = [SECRET_FILES, ...lists];
    this.#paths = new Set(placesIn(root, paths));
  }

  has(path: string, isDirectory: boolean): boolean {
    return ["", ...lineage(path)].some((step) => this.hasEntry(step, isDirectory || step !== path));
  }

  /** The same, for a path whose directory is known not to be hidden. */
  hasEntry(path: string, isDirectory: boolean): boolean {
    if (this.#paths.size > 0 && (this.#paths.has("") || this.#paths.has(folded(path)))) return true;
    this.#matchers ??= matchersFor(this.#rules);
    const isSuspect = path !== "" && this.#matchers.suspects.test(nameOf(path));
    return isSuspect && this.#matchers.lists.some((list) => list.ignores(isDirectory ? `${path}/` : path));
  }
}

interface Matchers {
  /** Kept apart, so that a `!` in one list can uncover nothing in another. */
  lists: ignore.Ignore[];
  /** Rules out nearly every name at a glance, which matters in a walk over a hundred thousand. */
  suspects: RegExp;
}

function matchersFor(all: readonly (readonly string[])[]): Matchers {
  const hiding = all.flat().filter((rule) => !rule.startsWith("!"));
  return {
    lists: all.map((list) => ignore({ allowRelativePaths: true }).add([...list])),
    suspects: new RegExp(hiding.map(namesFor).join("|"), "is"),
  };
}

/** Where absolute paths, and whatever they lead to, lie in the tree at `root`. One that holds the tree is `""`. */
export function placesIn(root: string, paths: readonly string[]): string[] {
  return paths
    .flatMap((path) => [path, realOrSame(path)])
    .flatMap((path) => (isInside(path, root) ? [""] : isInside(root, path) ? [relative(root, path)] : []))
    .map((path) => folded(path.replaceAll(sep, "/")));
}

/** Some file systems take names that differ only in case or composition to be the same. */
export function folded(path: string): string {
  return path.normalize().toLowerCase();
}

/** An expression for every name that a rule could match, and perhaps more. */
function namesFor(rule: string): string {
  if (/[\\[\s]/.test(rule)) return "";
  const [first = "", ...rest] = nameOf(rule.replace(/\/+$/, ""))
    .split(/[*?]+/)
    .map((part) => part.replace(/\W/g, "\\$&"));
  return rest.length === 0 ? `^${first}$` : `^${first}.*${rest.at(-1)}$`;
}
