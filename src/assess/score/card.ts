/** A reviewer's card: an assessment, written in YAML. */
import { posix } from "node:path";
import { z } from "zod";
import { type Document, parseWith, refuse } from "../../config/document.ts";
import { listOf } from "../../config/values.ts";
import { yamlDocument } from "../../config/yaml.ts";
import {
  type Assessment,
  CAP_IDS,
  CRITERIA,
  type CriterionId,
  DIMENSIONS,
  type Evidence,
  RATERS,
  type Rating,
} from "./assessment.ts";
import { breachesOf } from "./rules.ts";
import { SCORECARD_VERSION } from "./scorecard.ts";

export interface Card {
  assessment: Assessment;
  document: Document;
}

const text = z.string().trim().min(1).max(4000);
const label = z.string().trim().min(1).max(200);
const line = z
  .string()
  .min(1)
  .max(1000)
  .regex(/^\P{Cc}*$/u, "must be one line, with no control characters.");

const path = line
  .transform((given) => posix.normalize(given))
  .refine((given) => !/^(\/|:|\.\.(\/|$))/.test(given), "must be a path inside the repository, from its top.");

const NOT_LINES = "must be a line or a range of lines, such as 12 or 12-30.";
const lines = z
  .union([z.number(), z.string()], { error: NOT_LINES })
  .transform((given): [number, number] => {
    const [, first, last = first] = /^(\d{1,9})(?: ?[-–] ?(\d{1,9}))?$/.exec(String(given)) ?? [];
    return [Number(first), Number(last)];
  })
  .refine(([first, last]) => first >= 1 && last >= first, NOT_LINES);

function complain(context: z.RefinementCtx, path: string[], message: string): never {
  context.addIssue({ code: "custom", path, message });
  return z.NEVER;
}

const citation = z
  .strictObject({
    file: path.refine((given) => !/^\.$|\/$/.test(given), "must be a file, not a folder.").optional(),
    lines: lines.optional(),
    search: line.optional(),
    in: listOf(path).optional(),
    hits: z.int().min(0).optional(),
  })
  .transform(({ file, lines, search, in: paths, hits }, context): Evidence => {
    if (file && lines && (search ?? paths ?? hits) === undefined) return { kind: "file", path: file, lines };
    if (search && hits !== undefined && !file && !lines) {
      return { kind: "search", pattern: search, paths: paths ?? [], hits };
    }
    return complain(context, [], "must have either `file` and `lines`, or `search` and `hits`.");
  });

const evidence = z.array(citation).max(50).default([]);

const finding = z.strictObject({
  level: z.literal([0, 1, 2, 3, 4]),
  inferred: z.boolean().default(false),
  says: text,
  evidence,
  next: text.optional(),
});

const findings = z.strictObject({ strength: finding, coverage: finding, default: finding, blast_radius: finding });
const caps = z.array(z.strictObject({ id: z.enum(CAP_IDS), reason: text, evidence }));
const alternative = findings.extend({ name: label, caps: caps.default([]) });

const rating = findings
  .partial()
  .extend({
    caps: caps.optional(),
    alternatives: z.array(alternative).max(10).optional(),
    absent: z.strictObject({ says: text, evidence }).optional(),
  })
  .transform(({ absent, ...rest }, context): Rating => {
    if (absent) {
      const [other] = Object.keys(rest);
      return other ? complain(context, [other], "cannot be given for a risk that is absent.") : { absent };
    }
    for (const dimension of DIMENSIONS) if (!rest[dimension]) complain(context, [dimension], "is required.");
    return { caps: [], alternatives: [], ...rest } as Rating;
  });

const leg = z.strictObject({ present: z.boolean(), says: text });

const card = z.strictObject({
  scorecard: z.literal([SCORECARD_VERSION, Number(SCORECARD_VERSION)], { error: `must be ${SCORECARD_VERSION}.` }),
  product: z.strictObject({
    name: label,
    version: label.optional(),
    commit: z
      .string()
      .regex(/^([\da-f]{40}|[\da-f]{64})$/, "must be a full commit id, as `git rev-parse HEAD` prints it.")
      .optional(),
    source: label.optional(),
  }),
  rated: z.strictObject({
    by: label,
    as: z.enum(RATERS),
    date: z.string().pipe(z.iso.date("must be a date, such as 2030-01-31.")),
  }),
  surface: z.record(label, text).refine((all) => Object.keys(all).length > 0, "must not be empty."),
  criteria: z.strictObject(
    Object.fromEntries(CRITERIA.map((id) => [id, rating])) as Record<CriterionId, typeof rating>,
  ),
  rule_of_two: z.strictObject({ untrusted_input: leg, sensitive_data: leg, change_or_egress: leg, together: leg }),
  limitations: listOf(text).default([]),
});

/** Throws, with positions, if the card is malformed or breaks a rule of the scorecard. */
export function parseCard(name: string, source: string): Card {
  const document = yamlDocument(name, source);
  const { scorecard: _, surface, ...rest } = parseWith(card, document);
  const assessment: Assessment = {
    ...rest,
    evidence: "unchecked",
    surface: Object.entries(surface).map(([aspect, says]) => ({ aspect, says })),
  };
  const breaches = breachesOf(assessment);
  if (breaches.length > 0) throw refuse(document, breaches);
  return { assessment, document };
}
