/** `untrusted`: someone other than the principal could have written it. `sensitive`: it is private. */
export const LABELS = ["untrusted", "sensitive"] as const;
export type Label = (typeof LABELS)[number];

/** Where a label entered the run: a call's position and tool, or the prompt or an input. */
export interface Source {
  at: string;
  what: string;
}

/** A label is present when it has a source. */
export type Labels = Readonly<Record<Label, readonly Source[]>>;

export const NO_LABELS: Labels = { untrusted: [], sensitive: [] };

/** The first source and the latest ones are kept, so that a long run's labels stay small. */
const MAX_SOURCES = 8;

export function labelled(names: readonly Label[], source: Source): Labels {
  return {
    untrusted: names.includes("untrusted") ? [source] : [],
    sensitive: names.includes("sensitive") ? [source] : [],
  };
}

/** For labels that outlive their run: each source says which run it was in. */
export function inRun(run: string, { untrusted, sensitive }: Labels): Labels {
  const placed = (source: Source): Source => ({ ...source, at: source.at.replace(/^(?!run_)/, `${run}/`) });
  return { untrusted: untrusted.map(placed), sensitive: sensitive.map(placed) };
}

export function has(labels: Labels, label: Label): boolean {
  return labels[label].length > 0;
}

/** Labels only ever grow: nothing in Cordon takes one away. */
export function join(...all: readonly Labels[]): Labels {
  return all.reduce(joinTwo, NO_LABELS);
}

function joinTwo(a: Labels, b: Labels): Labels {
  const untrusted = merge(a.untrusted, b.untrusted);
  const sensitive = merge(a.sensitive, b.sensitive);
  return untrusted === a.untrusted && sensitive === a.sensitive ? a : { untrusted, sensitive };
}

function merge(a: readonly Source[], b: readonly Source[]): readonly Source[] {
  if (a === b || b.length === 0) return a;
  if (a.length === 0 && b.length <= MAX_SOURCES) return b;
  const sources = [...a, ...b.filter((source) => !a.some(({ at }) => at === source.at))];
  if (sources.length > MAX_SOURCES) sources.splice(1, sources.length - MAX_SOURCES);
  return sources;
}
