/** Input for a terminal, in order and exactly once. It imports little, so a page can bundle it. */
import type { InputPlace } from "./types.ts";

/** A page that is not on https has no `randomUUID`. */
export const randomId = (): string => crypto.randomUUID?.() ?? crypto.getRandomValues(new Uint32Array(4)).join("-");

export const bytesOf = (data: string | Uint8Array): Uint8Array =>
  typeof data === "string" ? new TextEncoder().encode(data) : data;

/** Each write waits for the one before it, and says where it stands in this writer's input. */
export function typist(
  send: (data: Uint8Array, place: InputPlace) => Promise<unknown>,
  { writer = randomId(), offset = 0 }: Partial<InputPlace> = {},
): (data: string | Uint8Array) => Promise<void> {
  let turn: Promise<unknown> = Promise.resolve();
  return async (data) => {
    const bytes = bytesOf(data);
    const place = { writer, offset };
    offset += bytes?.length ?? 0;
    const sent = turn.then(() => send(bytes, place));
    turn = Promise.allSettled([sent]);
    await sent;
  };
}
