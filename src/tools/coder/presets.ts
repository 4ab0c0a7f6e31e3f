/** How each program is started, and told where its model is. None of this confines it: the sandbox and the route do. */
import { type CoderConfig, type PresetName, type WireName, wireOf } from "../../config/coders.ts";
import type { ModelConfig } from "../../config/schema.ts";
import { PROXY_URL } from "../../sandbox/backend.ts";

interface Launch {
  argv: readonly string[];
  env: Readonly<Record<string, string>>;
  /** Goes before the prompt. */
  preface?: string;
}

type Settings = ModelConfig & { model: string; wire: WireName };

/** Programs want a key before they start. Nothing ever reads this one. */
const PLACEHOLDER = "cordon-placeholder";
const BASE_URL = `${PROXY_URL}/v1`;

const OPENCODE_PACKAGES: Record<WireName, string> = {
  messages: "@ai-sdk/anthropic",
  responses: "@ai-sdk/openai",
  chat: "@ai-sdk/openai-compatible",
};

/** Each turns off the program's own questions and sandbox, and whatever of it would need the network. */
const PRESETS: Record<PresetName, (settings: Settings) => Launch> = {
  "claude-code": ({ context_window, max_output_tokens, timeout }) => ({
    argv: ["claude", "--print", "--dangerously-skip-permissions", "--disallowedTools", "WebSearch,WebFetch"],
    env: {
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS: "1",
      CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(max_output_tokens),
      ...(context_window && { CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(context_window) }),
      API_TIMEOUT_MS: String(timeout),
    },
    // It takes input that starts with a slash for one of its own commands.
    preface: "Your task:\n\n",
  }),

  codex: ({ model, context_window }) => ({
    argv: [
      ...["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"],
      ...[
        `model=${JSON.stringify(model)}`,
        'model_provider="cordon"',
        `model_providers.cordon={name="Cordon",base_url="${BASE_URL}",env_key="OPENAI_API_KEY"}`,
        ...(context_window ? [`model_context_window=${context_window}`] : []),
        'web_search="disabled"',
        "features.plugins=false",
        "analytics.enabled=false",
      ].flatMap((setting) => ["--config", setting]),
      "-",
    ],
    env: {},
  }),

  opencode: ({ model, wire, context_window, max_output_tokens }) => ({
    // Without a title, it asks the model for one.
    argv: ["opencode", "run", "--title", "Cordon"],
    env: {
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        model: `cordon/${model}`,
        permission: { "*": "allow", webfetch: "deny", websearch: "deny", question: "deny" },
        snapshot: false,
        provider: {
          cordon: {
            npm: OPENCODE_PACKAGES[wire],
            options: { baseURL: BASE_URL, apiKey: PLACEHOLDER },
            models: { [model]: { limit: { context: context_window ?? 128_000, output: max_output_tokens } } },
          },
        },
      }),
    },
  }),
};

export function launchOf({ preset, command }: CoderConfig, config: ModelConfig): Launch {
  const [model, wire] = [config.model as string, wireOf(config) as WireName];
  const { argv, env, preface }: Launch = preset ? PRESETS[preset]({ ...config, model, wire }) : { argv: [], env: {} };
  const [family, url] = wire === "messages" ? ["ANTHROPIC", PROXY_URL] : ["OPENAI", BASE_URL];
  return {
    preface,
    argv: command ? [...command, ...argv.slice(1)] : argv,
    env: {
      [`${family}_BASE_URL`]: url,
      [`${family}_API_KEY`]: PLACEHOLDER,
      [`${family}_MODEL`]: model,
      // The servers that its own commands start are on the sandbox's loopback, which the proxy cannot reach.
      ...Object.fromEntries(["NO_PROXY", "no_proxy"].map((name) => [name, "127.0.0.1,localhost"])),
      ...env,
    },
  };
}
