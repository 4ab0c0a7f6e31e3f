/** What a route is. The server, its OpenAPI document, the client's types and the command line all come from these. */
import { z } from "zod";
import { type Caller, ROLES, type Role } from "../core/caller.ts";
import type { Daemon } from "../runtime/daemon/daemon.ts";
import type { Home } from "../runtime/home.ts";
import type { Project } from "../runtime/project.ts";
import type { Proof } from "./identity/identify.ts";
import type { Site } from "./site.ts";

/** What the command line has too, when it calls a route in its own process. */
export interface Context {
  caller: Caller;
  /** What shows who the caller is. The command line has none. */
  proof?: Proof;
  home: Home;
  project(): Promise<Project>;
  /** The method and path of each. */
  routes: readonly string[];
  /** Aborts when the client has gone, the server closes, or the caller's credential no longer holds. */
  signal?: AbortSignal;
}

export interface Served extends Context {
  proof: Proof;
  daemon: Daemon;
  site: Site;
  /** Its body has been read already, up to the limit, and is here. */
  request: Request;
  body: Buffer;
  /** The client's, as far as the declared proxies say. */
  address: string;
  signal: AbortSignal;
}

/** For a route that is open to anyone. */
export interface Open extends Omit<Served, "caller" | "proof"> {
  /** Throws unless the request has a credential that holds. */
  identify(): Promise<Proof>;
}

export const EVERYONE = ROLES;
export const PEOPLE = ["operator", "approver", "user"] as const;
export const APPROVERS = ["operator", "approver"] as const;
export const OPERATOR = ["operator"] as const;

type Shape = z.ZodRawShape;
type Given<S extends Shape> = keyof S extends never ? unknown : z.input<z.ZodObject<S>>;
type Parsed<S extends Shape> = z.output<z.ZodObject<S>>;
type None = Record<never, never>;

interface Spec<Q extends Shape, B extends Shape, O> {
  /** Its `operationId`. */
  id: string;
  summary: string;
  /** With `anyone`, nobody is identified: the route gives nothing away, or checks a proof of its own. */
  roles: readonly Role[] | "anyone";
  query?: Q;
  /** The fields of a JSON object. Without them, the route makes what it will of the bytes. */
  body?: B;
  /** In bytes, where less than `server.max_body` will do. */
  maxBody?: number;
  /** Those that it reads, and what for. */
  headers?: Record<string, string>;
  status?: number;
  /** The schema of its JSON; or the media type of the `Response` that it makes itself. */
  output: z.ZodType<O> | string;
}

type Handler<Q extends Shape, B extends Shape, C, O> = (
  input: Parsed<Q> & Parsed<B> & { id: string; part: string },
  context: C,
) => O | Promise<O>;

/** The client's published types are made from this, so what leads into the server is marked as internal. */
export interface Route<Input = unknown, Output = unknown> extends Spec<Shape, Shape, unknown> {
  /** It needs no server. */
  isLocal: boolean;
  /** Of the path's parameters, the query and the body, together. */
  input: z.ZodType<object>;
  /** @internal */
  handle(input: never, context: Served): unknown;
  /** Never present. It carries the types to the client. */
  types?: { input: Input; output: Output };
}

/** By method and path. A path's parameters are `:id`, and below that `:part`. */
export type Routes = Record<`${"GET" | "POST" | "PUT" | "DELETE"} /${string}`, Route>;

function maker<C, Roles>(isLocal: boolean) {
  return <Q extends Shape = None, B extends Shape = None, O = Response>(
    spec: Spec<Q, B, O> & { roles: Roles; handle: Handler<Q, B, C, NoInfer<O>> },
  ): NoInfer<Route<Given<Q> & Given<B>, O>> => {
    const parameters = { id: z.string().optional(), part: z.string().optional() };
    const input = z.strictObject({ ...parameters, ...spec.query, ...spec.body });
    return { ...spec, isLocal, input } as Route<Given<Q> & Given<B>, O>;
  };
}

export const route = maker<Context, readonly Role[]>(true);
export const servedRoute = maker<Served, readonly Role[]>(false);
export const openRoute = maker<Open, "anyone">(false);
