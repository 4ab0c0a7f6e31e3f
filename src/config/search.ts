/** `web.search` in cordon.yaml. */
import { z } from "zod";
import { headers, httpUrl, secretRef } from "./values.ts";

export const search = z
  .strictObject({
    provider: z.enum(["searxng", "brave"]).describe("The kind of service."),
    url: httpUrl.optional().describe("The service's base URL. Required for searxng."),
    key: secretRef.optional().describe("The API key. Required for brave."),
    headers,
  })
  .superRefine(({ provider, url, key }, context) => {
    const complain = (message: string, ...path: string[]): void => context.addIssue({ code: "custom", path, message });
    if (provider === "brave" && !key) complain("needs a key, such as { env: BRAVE_API_KEY }.");
    if (provider === "searxng" && !url) complain("needs the url of your SearXNG instance.");
    if (provider === "searxng" && key) complain("is not for searxng. Send a login in headers.", "key");
  });

export type SearchConfig = z.output<typeof search>;
