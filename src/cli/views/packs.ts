import type { LoadedConfig } from "../../config/load.ts";

interface PackRow {
  name: string;
  version?: string;
  digest?: string;
  source: string;
  publisher?: string;
  grant: string[];
  vouched: boolean;
}

export function packRows({ config, lock }: LoadedConfig): PackRow[] {
  return Object.entries(config.packs).map(([name, { source, publisher, grant, vouch }]) => {
    const { version, digest } = lock.packs?.[name] ?? {};
    return { name, version, digest, source, publisher, grant, vouched: vouch !== undefined && vouch === digest };
  });
}

export function showPack({ name, version, digest, source, publisher, grant, vouched }: PackRow): string[][] {
  return [
    [
      name,
      `${version ?? "not locked"}, from ${source}; ${vouched ? "vouched for: its text is your own" : "untrusted"}`,
    ],
    ...(digest ? [["  digest", digest]] : []),
    ...(publisher ? [["  signed by", publisher]] : []),
    ["  may use", grant.join(", ") || "no tools"],
  ];
}
