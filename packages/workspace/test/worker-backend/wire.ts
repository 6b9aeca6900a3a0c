/** JSON that keeps byte arrays. */
import { Buffer } from "node:buffer";

const pack = (value) => (value instanceof Uint8Array ? { base64: Buffer.from(value).toString("base64") } : value);

/** Bytes are packed from their parent, before a Buffer's own `toJSON` makes a huge array of them. */
export const toWire = (message) =>
  JSON.stringify(message, (_, value) => {
    if (Array.isArray(value)) return value.map(pack);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, pack(member)]));
  });

export const fromWire = (text) =>
  JSON.parse(text, (_, value) => (value?.base64 === undefined ? value : Buffer.from(value.base64, "base64")));
