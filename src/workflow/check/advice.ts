/** What would let a call go ahead unasked. A pin is tried on the call before it is said to be enough. */
import { stringify } from "yaml";
import { showPath } from "../../core/fields.ts";
import type { JsonObject } from "../../core/json.ts";
import { has } from "../../core/labels.ts";
import { labelsOutside, partOf } from "../../core/marks.ts";
import type { Bench, Judgement } from "./judge.ts";
import { isTrustedField, ProvablePin, pinFor } from "./pins.ts";
import type { Suggestion } from "./report.ts";
import { isTrace } from "./trace.ts";

/** To call a destination content would switch the flow rule off for it, so only names like these are suggested. */
const PAYLOAD = /(subject|title|body|text|html|message|content|comment|summary|description|note|reason)s?$/i;

/** `visits` are those to one call of one step. */
export async function advise(visits: readonly Judgement[], bench: Bench): Promise<Suggestion[]> {
  const outcomes = visits.flatMap((visit) => visit.outcomes);
  const asks = outcomes.filter(({ code }) => ["no_policy", "no_pin", "pin"].includes(code));
  const exposed = visits.filter(({ isExposed }) => isExposed);
  const { site } = visits[0] as Judgement;
  const mend = site.chosenBy === "step" ? ", or put the retry on the call itself" : "";
  const retry: Suggestion = { kind: "split", message: `Move the call out of the step that is retried${mend}.` };
  const isRetried = visits.some((visit) => visit.site.retry?.at(-1) === "retry");
  const suggestions = isRetried && outcomes.some(({ code }) => code === "retry") ? [retry] : [];
  if (asks.length === 0 || site.chosenBy === "runtime") return suggestions;

  const allow = { tool: site.tool.name, caller: site.caller, action: "allow" };
  const [first] = exposed;
  if (!first) {
    const isCovered = outcomes.some(({ action }) => action === "allow");
    return isCovered
      ? suggestions
      : [pasted("policy", "Nothing untrusted steers it, so this policy is enough:", allow)];
  }

  const page = outcomes.find((outcome) => outcome.page?.rule.action === "allow")?.page;
  const pin = pinFor(
    exposed.flatMap(({ destinations }) => destinations),
    bench.trust,
    page?.entries ?? {},
  );
  const provable = await ProvablePin.of(pin, bench.tour.survey.templates);
  const isEnough = exposed.every(
    ({ worst, destinations }) => provable.prove(worst, destinations, bench.trust).holds === "always",
  );
  const isPinned = page && !asks.some(({ code }) => code !== "no_policy");
  if (!isPinned && (isEnough || (!page?.entries && Object.keys(pin).length > 0))) {
    const what = page ? `Give policy "${page.rule.name}" this pin` : "Add this policy";
    const message = isEnough
      ? `${what}, which always holds here:`
      : `${what}, and list what else each may be. The call then asks only when it goes elsewhere:`;
    suggestions.push(page ? pasted("pin", message, { pin }) : pasted("policy", message, { ...allow, pin }));
  }
  return isEnough || first.worst.isAlwaysSteered ? suggestions : [...suggestions, ...splits(first, bench)];
}

function* splits({ site, effect, destinations }: Judgement, { tour, trust }: Bench): Generator<Suggestion> {
  const { name, declaration } = site.tool;
  if (site.chosenBy === "script") {
    const message = `A script can call every tool that its workflow names. If it has no need of ${name}, move it to a workflow of its own.`;
    yield { kind: "split", message };
    return;
  }
  if (site.chosenBy === "model") {
    const reading = "read with tool steps, let an agent step with a schema and no tools work on what they give";
    yield {
      kind: "split",
      message: `Split the work in a workflow: ${reading}, and call ${name} from a step whose destinations are inputs or literals.`,
    };
    return;
  }
  const handoff = site.route[0];
  if (handoff && has(site.scope, "untrusted")) {
    const message = `${handoff.caller} decides whether this step runs, and with what. Give it literal destinations, or inputs with an enum, for a pin to hold.`;
    yield { kind: "split", message };
    return;
  }
  const decider = site.scope.untrusted.find(isTrace)?.last;
  if (decider) {
    const where = tour.world.where([...decider.node, ...(decider.key ?? [])]);
    yield {
      kind: "split",
      message: `Take the call out from under ${decider.what} (${where}), or let only trusted values decide that.`,
    };
  }
  const { content } = declaration;
  const trusted = new Map<string, string[]>();
  const keys = Object.keys(site.marks.parts ?? {}).filter((key) =>
    has(labelsOutside(content, partOf(site.marks, key), [key]), "untrusted"),
  );
  if (keys.length > 0) {
    yield {
      kind: "split",
      message: `Take ${keys.join(" and ")} from an input or a literal, and pass untrusted text only as content.`,
    };
  }
  const payload = effect === "act" ? keys.filter((key) => PAYLOAD.test(key)) : [];
  if (payload.length > 0) {
    const message = `If ${payload.join(" and ")} cannot change where the call goes, declare for ${name}:`;
    yield pasted("content", message, { content: [...content, ...payload] });
  }
  for (const { reference } of destinations) {
    const source = reference?.site?.tool;
    if (!reference || !source?.declaration.returns.includes("untrusted")) continue;
    const field = reference.path.filter((key) => typeof key === "string").join(".");
    if (isTrustedField(reference) && !trust.isEarly(reference)) {
      const message = `Read ${showPath(reference.path).replaceAll("[-1]", "[]")} of ${source.name} before any call that can be steered. Only then does $trusted surely cover it.`;
      yield { kind: "split", message };
    } else if (!isTrustedField(reference) && field !== "") {
      trusted.set(source.name, [...new Set([...(trusted.get(source.name) ?? source.declaration.trusted), field])]);
    }
  }
  for (const [tool, fields] of trusted) {
    yield pasted("trusted", `If no outsider can write these fields, declare for ${tool}:`, { trusted: fields });
  }
}

function pasted(kind: Suggestion["kind"], message: string, keys: JsonObject): Suggestion {
  const inline = (value: unknown): string =>
    stringify(value, { collectionStyle: "flow", lineWidth: 0, blockQuote: false, flowCollectionPadding: false }).trim();
  const lines = Object.entries(keys).map(([key, value]) => `${key}: ${inline(value)}`);
  return { kind, message, keys, yaml: kind === "policy" ? `- ${lines.join("\n  ")}` : lines.join("\n") };
}
