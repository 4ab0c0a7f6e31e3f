/** Unix sockets, which only the operator names. */
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import type { Wire } from "./dialer.ts";

/** Whatever is dialled over this is that socket. */
export function unixWire(path: string): Wire {
  return { resolve: async () => ["127.0.0.1"], dial: () => dial(path) };
}

export function isListenedOn(path: string): Promise<boolean> {
  return dial(path).then(
    (socket) => Boolean(socket.destroy()),
    () => false,
  );
}

async function dial(path: string): Promise<Socket> {
  const socket = connect({ path });
  await once(socket, "connect");
  return socket;
}
