import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

/** Goes up with each release whose journals an earlier one could not replay. An engine drives no run of a later one. */
export const REVISION = 1;
