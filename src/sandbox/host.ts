/** The part of this machine that a sandbox sees, read-only: the system's programs and the user's toolchains. */
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { attempt } from "../core/errors.ts";
import { isInside } from "../core/paths.ts";
import { matchAny } from "../core/wildcard.ts";

export interface Host {
  /** Each is shown at its own path. */
  paths: readonly string[];
  /** Links to make, such as `/bin` to `usr/bin`. */
  links: readonly { path: string; to: string }[];
  /** What must not be seen, should it lie under `paths`. It need not exist yet. */
  secret: readonly string[];
  /** `PATH`, and what tells a toolchain where it is. */
  env: Readonly<Record<string, string>>;
}

export interface Mask {
  path: string;
  isDirectory: boolean;
}

export interface HostOptions {
  env: Readonly<Record<string, string | undefined>>;
  /** The operator's `sandbox.toolchains`. */
  toolchains: readonly string[];
  /** Absolute paths that stay hidden wherever they are. */
  hidden: readonly string[];
}

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
const NODE_PREFIX = join(process.execPath, "../..");
const SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"];

/** The rest of /etc describes this machine, and some of it holds credentials. */
const ETC = ["alternatives", "ld.so.cache", "localtime", "services", "protocols", "mime.types", "fonts", "java*"];
const ETC_DEEPER = [
  "ssl/certs",
  "ssl/cert.pem",
  "ca-certificates/extracted",
  "pki/ca-trust",
  "pki/tls/certs",
  "maven/m2.conf",
];

/** Where an installation keeps its credentials, from its prefix. */
const CREDENTIALS = ["etc/npmrc", "lib/node_modules/npm/npmrc", "pip.conf", ".condarc", "conf/settings.xml"];
/** The same for a tool's own directory, such as cargo's, which the operator may name as a whole. */
const USER_CREDENTIALS = [".npmrc", "credentials", "credentials.toml", "settings.xml", "gradle.properties"];

interface Toolchain {
  /** Matches an entry of `PATH`. Its group is the toolchain's directory. */
  onPath: RegExp;
  /** What to show of that directory, if not all of it. */
  parts?: readonly string[];
  /** The variable that names the directory. */
  variable?: string;
}

/** An entry of `PATH` that none of these knows is left out, since a directory such as `~/bin` may hold anything. */
const TOOLCHAINS: readonly Toolchain[] = [
  { onPath: /^(.*\/\.?nvm\/versions\/node\/[^/]+)\/bin$/ },
  { onPath: /^(.*\/\.?pyenv)\/(shims|bin)$/, variable: "PYENV_ROOT" },
  { onPath: /^(.*\/\.?rbenv)\/(shims|bin)$/, variable: "RBENV_ROOT" },
  { onPath: /^(.*\/\.?cargo)\/bin$/, parts: ["bin", "registry"], variable: "CARGO_HOME" },
  { onPath: /^(.*\/\.sdkman\/candidates\/[^/]+\/[^/]+)\/bin$/ },
  { onPath: /^(.*\/(?:mise|\.asdf)\/installs\/[^/]+\/[^/]+)(\/bin)?$/ },
  { onPath: /^(.*\/(?:fnm_multishells\/[^/]+|node-versions\/[^/]+\/installation))\/bin$/ },
  { onPath: /^(.*\/\.(?:bun|deno))\/bin$/, parts: ["bin"] },
  { onPath: /^(\/opt\/.+)\/bin$/, parts: ["bin", "lib", "lib64", "libexec", "include", "share", "src", "pkg"] },
];

export function surveyHost({ env, toolchains, hidden }: HostOptions): Host {
  const etc = [...readdirSync("/etc").filter((name) => matchAny(ETC, name)), ...ETC_DEEPER];
  const links = SYSTEM.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
  const searched = (env.PATH ?? "")
    .split(delimiter)
    .filter(isAbsolute)
    .map((entry) => join(entry, "."));
  const found = findToolchains(searched, env);
  // Cordon's own Node runs the relay to the proxy, and is the obvious one for an MCP server.
  const wanted = [...SYSTEM, ...etc.map((name) => `/etc/${name}`), ...found.paths, ...toolchains, ...ownNode()];
  const paths = outermost(wanted.filter((path) => !links.includes(path) && existsSync(path)));

  const isShown = (path: string): boolean => [...paths, ...links].some((shown) => isInside(shown, path));
  const installations = [...found.paths, ...toolchains].flatMap((path) => [path, ...versionsIn(path)]);
  const prefixes = ["/usr", "/usr/local", NODE_PREFIX, ...installations];
  const secret = [
    ...hidden,
    ...prefixes.flatMap((prefix) => CREDENTIALS.map((name) => join(prefix, name))),
    ...toolchains.flatMap((prefix) => USER_CREDENTIALS.map((name) => join(prefix, name))),
  ];
  const entries = [
    ...searched,
    ...toolchains.map((path) => join(path, "bin")),
    ...SYSTEM_PATH,
    dirname(process.execPath),
  ];
  return {
    paths,
    links: links.map((path) => ({ path, to: readlinkSync(path) })),
    secret: [...new Set(secret)],
    env: {
      ...found.env,
      PATH: [...new Set(entries.filter((entry) => isShown(entry) || entry === entries.at(-1)))].join(":"),
    },
  };
}

/** Some builds of Node, such as conda's, do not start without the shared libraries in their prefix. */
function ownNode(): string[] {
  const lib = join(NODE_PREFIX, "lib");
  const isShared = attempt(() => readdirSync(lib).some((name) => name.startsWith("libnode.so")));
  return isShared ? [process.execPath, lib] : [process.execPath];
}

/** A toolchain may be removed while Cordon runs. */
export function stillThere(host: Host): Host {
  return { ...host, paths: host.paths.filter((path) => existsSync(path)) };
}

function findToolchains(searched: readonly string[], outer: HostOptions["env"]): Pick<Host, "paths" | "env"> {
  const paths: string[] = [];
  const env: Record<string, string> = {};
  for (const entry of searched) {
    const toolchain = TOOLCHAINS.find(({ onPath }) => onPath.test(entry));
    const directory = toolchain?.onPath.exec(entry)?.[1];
    if (!toolchain || !directory) continue;
    paths.push(...(toolchain.parts ?? ["."]).map((part) => join(directory, part)));
    if (toolchain.variable) env[toolchain.variable] ??= directory;
  }
  // What is in cargo's directory only passes each command on to rustup's.
  if (env.CARGO_HOME) {
    env.RUSTUP_HOME = outer.RUSTUP_HOME || join(outer.HOME || homedir(), ".rustup");
    paths.push(env.RUSTUP_HOME);
  }
  return { paths, env };
}

/** pyenv, rbenv and nvm keep a whole installation for each version. */
function versionsIn(manager: string): string[] {
  return ["versions", "versions/node"].flatMap((name) =>
    (attempt(() => readdirSync(join(manager, name))) ?? []).map((version) => join(manager, name, version)),
  );
}

/** Where each of `secret` would appear under the `shown` paths, whichever links lead to either. */
export function masksFor(shown: readonly string[], secret: readonly string[]): Mask[] {
  const real = secret.filter((path) => existsSync(path)).map((path) => realpathSync.native(path));
  const places = shown.flatMap((path) => {
    const source = realpathSync.native(path);
    return real.filter((other) => isInside(source, other)).map((other) => join(path, other.slice(source.length)));
  });
  return outermost(places).map((path) => ({ path, isDirectory: statSync(path).isDirectory() }));
}

function outermost(paths: readonly string[]): string[] {
  const unique = [...new Set(paths)];
  return unique.filter((path) => !unique.some((other) => other !== path && isInside(other, path)));
}
