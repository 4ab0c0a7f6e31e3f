/** An agent node: an entry of `agents`, and the steps that recall for it, call it, have it reflect and remember. */
import { quoted } from "../core/printable.ts";
import type { Draft, Written } from "./draft.ts";
import * as format from "./format.ts";
import type { Store } from "./memory.ts";
import { modelOf, USUAL_MODEL } from "./models.ts";
import type { Place } from "./place.ts";
import { expression, FLATTENED, quote, verbatim } from "./text.ts";
import { offersOf } from "./tooling.ts";

const HINTS = "Where these instructions name a tool on the left, use the one on the right.";
const WINDOW = "an agent with a context_window keeps its final answers, and not what it said between tool calls.";

export function agent(node: format.Node, place: Place, stores: ReadonlyMap<string, Store>, draft: Draft): Written {
  const given = place.read(format.agent);
  const model = modelOf(given, place, draft);
  const offers = offersOf(given, place, draft);
  const hints = [...new Set(offers.flatMap(({ hint }) => (hint ? [`- ${hint}`] : [])))];
  const tools = [...new Set(offers.map(({ tool }) => tool))];
  const delegate = [...new Set(offers.flatMap(({ needs }) => (needs && !tools.includes(needs) ? [needs] : [])))];
  const name = draft.add("agents", node.id, {
    model: model === "default" ? undefined : model,
    tools: tools.length > 0 ? tools : undefined,
    delegate: delegate.length > 0 ? delegate : undefined,
    instructions:
      hints.length > 0 ? [given.role?.trimEnd() ?? "", "", HINTS, ...hints].join("\n").trimStart() : given.role,
  });
  if (offers.length > 0 && node.context_window !== 0) draft.noteOnce(place, WINDOW);

  const attached = given.memories.map((memory, i) => {
    const store =
      stores.get(memory.name) ?? place.at("memories", i).fail(`${quoted(memory.name)} is not in graph.memory.`);
    return { ...memory, store, top_k: place.at("memories", i, "top_k").atMost(memory.top_k, store.most) };
  });
  const recallFor = (stage: "gen" | "post_gen_thinking", id: string): Written[] => {
    const wanted = attached.filter(({ read, retrieve_stage: at }) => read && (at.length === 0 || at.includes(stage)));
    return recall(
      wanted.flatMap(({ store, top_k }) => store.reads(top_k)),
      id,
    );
  };
  const failure = `Error calling model ${given.name ?? USUAL_MODEL}: `;
  const on_error = { value: verbatim(failure) + expression("error.message") };
  const unlessFailed = (id: string): string => `!steps.${id}.startsWith(${quote(failure)})`;
  const before = recallFor("gen", "recalled");
  const steps = [...before, { id: "draft", agent: name, ...requestOf(given, before.length > 0), on_error }];
  if (given.thinking) {
    const again = recallFor("post_gen_thinking", "recalled_again");
    const prompt = reflection(given, again.length > 0);
    steps.push(...again, { id: "revised", if: unlessFailed("draft"), agent: { model }, prompt, on_error });
    steps.push({ value: expression("steps.revised == null ? steps.draft : steps.revised") });
  }
  const writes = attached
    .flatMap(({ store, write }) => (write ? store.writes : []))
    .map((step) => ({ if: unlessFailed("answer"), ...step }));
  const answer = { id: "answer", ...steps.pop() };
  if (writes.length === 0) return { do: [...steps, { ...answer, id: undefined }] };
  return { do: [...steps, { ...answer, id: "answer" }, ...writes, { value: expression("steps.answer") }] };
}

/** The step `id` gives what was found as one text, which is empty if nothing was. */
function recall(reads: ReturnType<Store["reads"]>, id: string): Written[] {
  if (reads.length === 0) return [];
  const found = reads.map(({ texts }, i) => `steps.${id}_${i + 1}.${texts}`).join(" + ");
  return [
    ...reads.map(({ step }, i) => ({ id: `${id}_${i + 1}`, ...step })),
    { id, value: expression(`(${found}).map(text, "From memory:\\n" + string(text) + "\\n\\n").join("")`) },
  ];
}

function requestOf({ input_mode, thinking }: format.Agent, hasRecalled: boolean): Written {
  if (input_mode === "prompt") return { prompt: (hasRecalled ? expression("steps.recalled") : "") + FLATTENED };
  // With reflection, ChatDev sends the whole input once more.
  if (thinking) return { messages: hasRecalled ? "inbox + [steps.recalled]" : "inbox", prompt: FLATTENED };
  return {
    messages: hasRecalled ? "inbox.take(math.greatest(size(inbox) - 1, 0)) + [steps.recalled, message]" : "inbox",
  };
}

function reflection({ role, thinking }: format.Agent, hasRecalled: boolean): string {
  return [
    ...(role ? [`The instructions:\n${verbatim(role.trim())}`] : []),
    `${hasRecalled ? expression("steps.recalled_again") : ""}The input:\n${FLATTENED}`,
    `The draft:\n${expression("steps.draft")}`,
    verbatim(thinking?.config.reflection_prompt ?? ""),
  ].join("\n\n");
}
