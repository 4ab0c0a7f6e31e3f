/** Every route that there is. The server answers nothing else. */
import { ABOUT } from "./routes/about.ts";
import { AUDIT } from "./routes/audit.ts";
import { CONSOLE } from "./routes/console.ts";
import { CREDENTIALS } from "./routes/credentials.ts";
import { DEVICE } from "./routes/device.ts";
import { EDITOR } from "./routes/editor.ts";
import { HOME } from "./routes/home.ts";
import { MEMORY } from "./routes/memory.ts";
import { OUTCOMES } from "./routes/outcomes.ts";
import { OVERVIEW } from "./routes/overview.ts";
import { PROTOCOLS } from "./routes/protocols.ts";
import { RUNS } from "./routes/runs.ts";
import { SCORE } from "./routes/score.ts";
import { SESSIONS } from "./routes/sessions.ts";
import { SIGN_IN } from "./routes/sign-in.ts";
import { TRIGGERS } from "./routes/triggers.ts";
import { WAITS } from "./routes/waits.ts";

export const ROUTES = {
  ...ABOUT,
  ...RUNS,
  ...OVERVIEW,
  ...WAITS,
  ...OUTCOMES,
  ...HOME,
  ...AUDIT,
  ...MEMORY,
  ...CREDENTIALS,
  ...SESSIONS,
  ...SIGN_IN,
  ...DEVICE,
  ...PROTOCOLS,
  ...TRIGGERS,
  ...EDITOR,
  ...SCORE,
  ...CONSOLE,
};

export type RouteKey = keyof typeof ROUTES;

type Types<K extends RouteKey> = NonNullable<(typeof ROUTES)[K]["types"]>;
type Parameter<K, Name extends string> = K extends `${string}/:${Name}${string}` ? Record<Name, string> : unknown;

/** The path's parameters, the query and the body, as one object. */
export type InputOf<K extends RouteKey> = Types<K>["input"] & Parameter<K, "id"> & Parameter<K, "part">;
export type OutputOf<K extends RouteKey> = Types<K>["output"];

export type Api = <K extends RouteKey>(key: K, input: InputOf<K> & object) => Promise<OutputOf<K>>;
