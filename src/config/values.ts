/** The kinds of value that recur in cordon.yaml. */
import { z } from "zod";
import { DURATION, parseDuration } from "../core/duration.ts";
import type { JsonObject } from "../core/json.ts";
import { parseSize, SIZE } from "../core/size.ts";

/** A message that leaves a missing value to be reported as missing. */
export function ifGiven(message: string): (issue: { input?: unknown }) => string | undefined {
  return ({ input }) => (input === undefined ? undefined : message);
}

/** For a rule over several keys, which has nothing useful to say while one of them is wrong. */
export function onceValid(error: string): z.core.$ZodCustomParams {
  return { error, when: ({ issues }) => issues.length === 0 };
}

const NOT_A_NAME = "is not a valid name: use letters, digits, _ and -, starting with a letter.";

export const name = z.string().regex(/^[A-Za-z][\w-]{0,63}$/, NOT_A_NAME);

/** Names an agent or a workflow: the configuration's own, or a pack's as PACK.NAME. */
export const entryName = z.string().regex(/^[A-Za-z][\w-]{0,63}(\.[A-Za-z][\w-]{0,63})?$/, NOT_A_NAME);

/** A list, for which a single item may stand. */
export function listOf<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[], z.input<T> | z.input<T>[]> {
  return z
    .union([z.array(item), item], {
      error: ({ input }) => (input === null ? "is empty. Give it a value, or remove it." : "must be text or a list."),
    })
    .transform((value) => (Array.isArray(value) ? value : [value]) as z.output<T>[]);
}

/** Text that is matched against something. One that could never match would leave a rule that denies or hides idle. */
const pattern = z
  .string()
  .min(1)
  .refine((text) => !/^[“”„‘’]|[“”‘’]$/.test(text), "has curly quotes, which YAML keeps as text. Use straight ones.")
  .refine((text) => !/^[\u00a0\u200b]|[\u00a0\u200b]$/.test(text), "starts or ends with an unseen space. Remove it.");

export const patterns = listOf(pattern);

/** To YAML, `ada, bo` is one name, which would match nobody. */
export const principals = listOf(
  pattern.refine((text) => !text.includes(","), "has a comma. Write several as a list: [ada, bo]."),
);

const VARIABLE = /\$\{[A-Z_][A-Z\d_]*\}/;
const NOT_FILLED_IN = "has a ${VARIABLE}, and those are not filled in.";

/** For where other programs would fill in a `${VARIABLE}`. */
export function literal(advice = "Write the value itself."): z.ZodString {
  return z.string().refine((text) => !VARIABLE.test(text), `${NOT_FILLED_IN} ${advice}`);
}

/** Text such as `30s` or `1h30m`, read as milliseconds. */
export function duration(max: string): z.ZodType<number, string> {
  const error = "must be a duration with a unit, such as 30s, 10m or 2h.";
  return z
    .string({ error })
    .regex(DURATION, error)
    .transform(parseDuration)
    .refine((ms) => ms > 0 && ms <= parseDuration(max), `must be more than zero and at most ${max}.`);
}

const NOT_A_RETENTION = "must be forever, or a duration with a unit, such as 12h or 30d.";

/** A duration as milliseconds, or `forever` as null. */
export const retention = z
  .string({ error: NOT_A_RETENTION })
  .regex(new RegExp(`^forever$|${DURATION.source}`), NOT_A_RETENTION)
  .transform((text) => (text === "forever" ? null : parseDuration(text)));

/** Text such as `512MiB`, read as bytes. */
export function size(min: string, max: string): z.ZodType<number, string> {
  const error = "must be a size with a unit, such as 64KiB, 512MiB or 4GiB.";
  return z
    .string({ error })
    .regex(SIZE, error)
    .transform(parseSize)
    .refine((bytes) => bytes >= parseSize(min) && bytes <= parseSize(max), `must be from ${min} to ${max}.`);
}

export const variableName = z.string().regex(/^[A-Za-z_]\w*$/, "is not a valid name for an environment variable.");

export const httpUrl = z
  .url({ protocol: /^https?$/, abort: true, error: ifGiven("must be a URL that starts with http:// or https://.") })
  .refine((text) => !VARIABLE.test(text), `${NOT_FILLED_IN} Write the URL itself.`)
  .refine((text) => {
    const { username, password } = new URL(text);
    return username === "" && password === "";
  }, "must not hold a user name or password. Give credentials as a secret reference.")
  .refine(
    (text) => ![...new URL(text).searchParams.keys()].some((key) => /(key|token|secret|password)$/i.test(key)),
    "must not hold a key in its query. Send it in a header, as a secret reference.",
  );

export const hostPattern = z
  .string()
  .regex(
    /^(\*|(\*\.)?[\p{L}\p{N}_-]+(\.[\p{L}\p{N}_-]+)*|\[[\da-fA-F:.]+\])(:\d{1,5})?$/u,
    'must be a host or host:port, such as example.com, "*.example.com" or 127.0.0.1:8080, with no scheme or path.',
  )
  .refine((host) => Number(/:(\d+)$/.exec(host)?.[1] ?? 0) <= 65_535, "must have a port of at most 65535.");

export const json = z.json().register(z.globalRegistry, { id: "json" });

export const jsonObject = z.record(z.string(), json) as z.ZodType<JsonObject, Record<string, unknown>>;

/** Where only an expression makes sense, the braces may be left out. */
export const expression = z
  .string()
  .trim()
  .min(1)
  .transform((text) => (text.includes("${{") ? text : `\${{ ${text} }}`));

export const condition = z.union([z.boolean(), expression], { error: "must be an expression, true or false." });

export const USE_A_REFERENCE = "Write { env: NAME }, with a `prefix` if need be.";

const SOURCES = ["env", "file", "command", "vault"] as const;
export const NOT_A_LITERAL = "must be a reference such as { env: NAME }, never the secret itself.";

export const secretRef = z
  .strictObject(
    {
      env: z
        .string()
        .regex(/^[A-Za-z_]\w*$/, "must be the name of an environment variable, with no $.")
        // Many keys would pass for a name, and a name is shown in messages.
        .refine(
          (text) => !/(?=[A-Za-z]{0,23}\d)[A-Za-z\d]{24}/.test(text),
          "must name a variable, not hold the secret.",
        )
        .optional()
        .describe("An environment variable."),
      file: z.string().min(1).optional().describe("A file that holds the secret."),
      command: z
        .array(z.string(), { error: "must be a list of a program and its arguments, such as [pass, show, mail]." })
        .min(1)
        .refine(([program]) => program !== "", "must start with a program.")
        .optional()
        .describe("A program and its arguments; it prints the secret."),
      vault: name.optional().describe("A name given to `cordon secret set`."),
      prefix: z.string().optional().describe('Text to put before the secret, such as "Bearer ".'),
    },
    { error: (issue) => (issue.code === "invalid_type" && issue.input !== undefined ? NOT_A_LITERAL : undefined) },
  )
  .refine(
    (ref) => SOURCES.filter((source) => ref[source] !== undefined).length === 1,
    onceValid(`must have exactly one of ${SOURCES.join(", ")}.`),
  )
  .meta({ id: "secret", oneOf: SOURCES.map((source) => ({ required: [source] })) });

export type SecretRef = z.output<typeof secretRef>;

type AwsCredentials = { access_key_id: SecretRef; secret_access_key: SecretRef; session_token?: SecretRef };

export function awsCredentials(ref: typeof secretRef): z.ZodType<AwsCredentials, AwsCredentials> {
  return z.strictObject({
    access_key_id: ref.describe("The key's id."),
    secret_access_key: ref.describe("The key itself."),
    session_token: ref.optional().describe("For temporary credentials."),
  });
}

export function showSecretRef(ref: SecretRef): string {
  if (ref.env) return `the environment variable ${ref.env}`;
  if (ref.file) return `the file ${ref.file}`;
  return ref.vault ? `the vault entry ${ref.vault}` : `the command ${JSON.stringify(ref.command)}`;
}

export const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not a valid header name.");

export const CREDENTIAL_HEADER = /auth|key|token|secret|password|cookie/i;

const headerValues = z
  .record(
    headerName,
    z.union([literal(USE_A_REFERENCE).regex(/^[^\r\n]*$/, "must be one line."), secretRef], {
      error: "must be text or a secret reference. Put a number in quotes.",
    }),
  )
  .superRefine((all, context) => {
    for (const [header, value] of Object.entries(all)) {
      if (typeof value === "string" && CREDENTIAL_HEADER.test(header)) {
        context.addIssue({ code: "custom", path: [header], message: NOT_A_LITERAL });
      }
    }
  });

export const headers = headerValues
  .default({})
  .describe("More headers for every request. Give a credential as a secret reference.");

export type HeaderRefs = z.output<typeof headers>;
