/** Spans as the body of an OTLP request. OpenTelemetry's own exporters would dial by themselves, so only this part is theirs. */
import { JsonTraceSerializer, ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import type { TracesConfig } from "../../config/monitoring.ts";
import { VERSION } from "../../core/version.ts";
import type { Post } from "./receiver.ts";
import type { Span } from "./spans.ts";

type Readable = Parameters<typeof JsonTraceSerializer.serializeRequest>[0][number];

const ENCODINGS = {
  protobuf: { type: "application/x-protobuf", serializer: ProtobufTraceSerializer },
  json: { type: "application/json", serializer: JsonTraceSerializer },
};

/** As the API numbers them. */
const [INTERNAL, CLIENT, UNSET, ERROR, SAMPLED] = [0, 2, 0, 2, 1];

export function encode(spans: readonly Span[], { encoding, service }: TracesConfig): Pick<Post, "headers" | "body"> {
  const resource = {
    attributes: { "service.name": service, "service.version": VERSION },
  } as object as Readable["resource"];
  const instrumentationScope = { name: "cordon", version: VERSION };
  const readable = spans.map(({ traceId, id, parent, name, isRemote, start, end, attributes, events }): Readable => {
    const context = (spanId: string): ReturnType<Readable["spanContext"]> => ({ traceId, spanId, traceFlags: SAMPLED });
    return {
      name,
      resource,
      instrumentationScope,
      links: [],
      ended: true,
      kind: isRemote ? CLIENT : INTERNAL,
      spanContext: () => context(id),
      parentSpanContext: parent && context(parent.id),
      startTime: hrTime(start),
      endTime: hrTime(end),
      duration: hrTime(end - start),
      status: { code: attributes["error.type"] ? ERROR : UNSET },
      attributes: defined(attributes),
      events: events.map((event) => ({
        name: event.name,
        time: hrTime(event.time),
        attributes: defined(event.attributes),
      })),
      droppedAttributesCount: 0,
      droppedEventsCount: 0,
      droppedLinksCount: 0,
    };
  });
  const { type, serializer } = ENCODINGS[encoding];
  return { headers: { "content-type": type }, body: serializer.serializeRequest(readable) as Uint8Array };
}

function hrTime(ms: number): [seconds: number, nanoseconds: number] {
  return [Math.floor(ms / 1000), (ms % 1000) * 1e6];
}

function defined(attributes: Span["attributes"]): Span["attributes"] {
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));
}
