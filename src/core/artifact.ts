import { hash } from "node:crypto";

/** What stands for an artifact in a result or an event. */
export type ArtifactRef = {
  /** `art_` and the SHA-256 of the content. */
  id: string;
  media_type: string;
  size: number;
};

/** An artifact as a run's list gives it. */
export interface Artifact extends ArtifactRef {
  /** A file that a tool returned or that was attached, or a result that is too large to lie in its event. */
  kind: "file" | "result";
  /** The position of the first call that gave it. */
  at: string;
}

/** Content on its way to the store. Written as JSON, or cloned, it is only its reference. */
export class NewArtifact implements ArtifactRef {
  readonly id: string;
  readonly media_type: string;
  readonly size: number;
  readonly #content: Buffer;

  constructor(content: Buffer, mediaType: string) {
    this.id = artifactId(content);
    this.media_type = mediaType;
    this.size = content.length;
    this.#content = content;
  }

  get content(): Buffer {
    return this.#content;
  }
}

export function artifactId(content: Buffer): string {
  return `art_${hash("sha256", content)}`;
}
