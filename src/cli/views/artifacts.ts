import type { Artifact } from "../../core/artifact.ts";
import { visible } from "../../core/printable.ts";
import { showSize } from "../../core/size.ts";
import type { Paint } from "../terminal.ts";
import { titledTable } from "./table.ts";

export function showArtifacts(artifacts: readonly Artifact[], paint: Paint): string {
  const rows = artifacts.map(({ id, kind, media_type, size, at }) => [
    id.slice(0, 24),
    kind,
    media_type,
    showSize(size),
    visible(at),
  ]);
  return titledTable(["ARTIFACT", "KIND", "TYPE", "SIZE", "FROM"], rows, paint);
}
