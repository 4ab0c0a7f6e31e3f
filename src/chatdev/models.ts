/** An entry of `models` for each different endpoint and set of parameters. */
import { httpUrl } from "../config/values.ts";
import { quoted } from "../core/printable.ts";
import type { Draft, Written } from "./draft.ts";
import type * as format from "./format.ts";
import type { Place } from "./place.ts";

export const USUAL_MODEL = "gpt-4o";

type Endpoint = Pick<format.Agent, "provider" | "base_url" | "api_key">;

export function modelOf(agent: format.Agent, place: Place, draft: Draft): string {
  const { name: model = USUAL_MODEL, provider, retry } = agent;
  if (!provider) place.note("this agent names no provider, so it has openai.");
  if (!agent.name) place.note(`this agent names no model, so it has ${model}. Change that in \`models\`.`);
  const { temperature, max_tokens, max_output_tokens, max_completion_tokens, protocol, ...others } = agent.params;
  for (const key of Object.keys(others)) {
    const advice = key === "tool_loop_limit" ? "`limits.turns` bounds the whole run." : "Try the model's `options`.";
    place.at("params", key).note(`the parameter ${quoted(key)} is left out. ${advice}`);
  }
  const endpoint = endpointOf(agent, protocol, place, draft);
  return draft.add("models", Object.keys(draft.sections.models).length === 0 ? "default" : model, {
    provider: endpoint.provider,
    model,
    ...endpoint,
    temperature,
    max_output_tokens: max_output_tokens ?? max_completion_tokens ?? max_tokens,
    retries: retry && (retry.enabled ? place.at("retry", "max_attempts").atMost(retry.max_attempts, 11) - 1 : 0),
  });
}

/** ChatDev tries the Responses API and falls back on Chat Completions, which is what other servers are sure to have. */
export function endpointOf(given: Endpoint, protocol: string | undefined, place: Place, draft: Draft): Written {
  const { provider, base_url: url, api_key } = given;
  const [problem] = httpUrl.optional().safeParse(url).error?.issues ?? [];
  if (problem) place.at("base_url").fail(`base_url ${problem.message}`);
  if (url && !api_key) draft.noteOnce(place, "a model with a base_url and no api_key is sent no key. Give it a `key`.");
  const key =
    api_key && draft.withValues(place, (all) => all.reference(api_key, "", { at: ["api_key"], name: "MODEL_KEY" }));
  if (typeof key === "object" && "env" in key) {
    const host = url ? new URL(url).host : provider === "gemini" ? "Google" : "OpenAI";
    draft.noteOnce(
      place.at("api_key"),
      `a run sends ${key.env} to ${host}. If that is not its key, change the model's \`key\`.`,
    );
  }
  if (provider === "gemini")
    return { provider: "google", url: url?.replace(/(?<!\/v\d\w*\/?|\/)\/?$/, "/v1beta"), key };
  const isCompatible = url !== undefined && new URL(url).hostname !== "api.openai.com" && protocol !== "responses";
  if (isCompatible) return { provider: "openai-compatible", url, key };
  return { provider: "openai", url, key, api: protocol === "chat" ? protocol : undefined };
}
