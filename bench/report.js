export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** Runs each contender in turn, `rounds` times over, so that a change in the machine's load falls on all alike. */
export async function interleave(contenders, rounds) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    const entries = Object.entries(contenders);
    for (const [name, measure] of round % 2 ? entries.reverse() : entries) samples[name].push(await measure());
  }
  const medians = (all) => Object.keys(all[0]).map((key) => [key, Number(median(all.map((s) => s[key])).toFixed(2))]);
  return Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, Object.fromEntries(medians(all))]));
}

/** A missed target makes the whole command fail. */
export function target(what, ratio, bound, side = "most") {
  const isMet = side === "most" ? ratio <= bound : ratio >= bound;
  console.log(`${isMet ? "met   " : "MISSED"} ${what}: ${ratio.toFixed(2)} (at ${side} ${bound})`);
  if (!isMet) process.exitCode = 1;
}
