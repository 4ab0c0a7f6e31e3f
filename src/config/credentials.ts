/** The `credentials` section of cordon.yaml. */
import { z } from "zod";
import { exchange } from "./identity.ts";
import { headerName, hostPattern, listOf, name, secretRef, variableName } from "./values.ts";

const boundHost = hostPattern.refine(
  (host) => !/^\*(\.[^.]+)?(:\d+)?$/.test(host),
  "must name the hosts that own the secret, not every host.",
);

const credential = z
  .strictObject({
    secret: secretRef.optional().describe("Its `prefix` is for `header` only."),
    exchange: exchange.optional(),
    hosts: listOf(boundHost)
      .refine((hosts) => hosts.length > 0, "must name at least one host.")
      .describe("The only hosts that it is sent to. Listing one here does not make it reachable."),
    variable: variableName.optional().describe("A sandbox that may reach one of the hosts finds a placeholder here."),
    header: headerName.optional().describe("web.request sends the secret in this header."),
  })
  .refine(({ secret, exchange }) => !secret !== !exchange, {
    error: 'must have either "secret" or "exchange".',
    when: ({ issues }) => issues.length === 0,
  })
  .refine(({ variable, header }) => variable ?? header, {
    error: "needs a variable (for sandboxes), a header (for web.request), or both.",
    when: ({ issues }) => issues.length === 0,
  });

export const credentials = z.record(name, credential).superRefine((all, context) => {
  for (const [name, { variable }] of Object.entries(all)) {
    const first = Object.keys(all).find((other) => all[other]?.variable === variable);
    if (!variable || first === name) continue;
    context.addIssue({ code: "custom", path: [name, "variable"], message: `is already that of "${first}".` });
  }
});

export type Credential = z.output<typeof credential>;
