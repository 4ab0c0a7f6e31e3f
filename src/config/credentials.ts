/** The `credentials` section of cordon.yaml. */
import { z } from "zod";
import { exchange } from "./identity.ts";
import { headerName, hostPattern, listOf, name, onceValid, secretRef, variableName } from "./values.ts";

const boundHost = hostPattern.refine(
  (host) => !/^\*(\.[^.]+)?(:\d+)?$/.test(host),
  "must name the hosts that own the secret, not every host.",
);

const credential = z.lazy(() =>
  z
    .strictObject({
      secret: secretRef.optional().describe("Where the secret is kept. Its `prefix` is for `header` only."),
      exchange: exchange.optional().describe("In place of `secret`: a token of the run's principal, from server.oidc."),
      hosts: listOf(boundHost)
        .refine((hosts) => hosts.length > 0, "must name at least one host.")
        .describe("The only hosts that it is sent to. Listing one here does not make it reachable."),
      variable: variableName.optional().describe("A sandbox that may reach one of the hosts finds a placeholder here."),
      header: headerName.optional().describe("web.request sends the secret in this header."),
    })
    .refine(({ secret, exchange }) => !secret !== !exchange, onceValid('must have either "secret" or "exchange".'))
    .refine(
      ({ variable, header }) => variable ?? header,
      onceValid("needs a variable (for sandboxes), a header (for web.request), or both."),
    ),
);

export const credentials = z.record(name, credential).superRefine((all, context) => {
  for (const [name, { variable }] of Object.entries(all)) {
    const first = Object.keys(all).find((other) => all[other]?.variable === variable);
    if (!variable || first === name) continue;
    context.addIssue({ code: "custom", path: [name, "variable"], message: `is already that of "${first}".` });
  }
});

export type Credential = z.output<typeof credential>;
