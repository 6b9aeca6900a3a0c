/** Bytes and edits that are the same in every run. */
import { createHash } from "node:crypto";

export const noise = (seed, size) => createHash("shake128", { outputLength: size }).update(String(seed)).digest();

let made = 0;

/** New bytes at each call, with no zero. A window loses its trailing zeros, which would change its hash and its size. */
export function freshBytes(size) {
  const bytes = noise(`fresh/${made++}`, size);
  for (let at = bytes.indexOf(0); at >= 0; at = bytes.indexOf(0, at)) bytes[at] = 1;
  return bytes;
}

/** Gives a function that draws a whole number below its argument. */
export function seeded(seed) {
  let draws = 0;
  return (below) => noise(`${seed}/${draws++}`, 4).readUInt32BE() % below;
}

/** The bytes after an append, an overwrite, a cut, or a write past their end, of up to `most` bytes. */
export function edited(random, bytes, most) {
  const added = noise(random(2 ** 30), 1 + random(most));
  const kind = random(4);
  if (kind === 0) return Buffer.from(bytes.subarray(0, Math.max(1, bytes.length - added.length)));
  const at = [bytes.length, random(bytes.length), bytes.length + random(most)][kind - 1];
  const result = Buffer.alloc(Math.max(bytes.length, at + added.length));
  result.set(bytes);
  result.set(added, at);
  return result;
}
