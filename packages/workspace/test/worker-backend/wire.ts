/** JSON that keeps byte arrays. */
import { Buffer } from "node:buffer";

export const toWire = (value) =>
  JSON.stringify(value, function (key, converted) {
    return this[key] instanceof Uint8Array ? { base64: Buffer.from(this[key]).toString("base64") } : converted;
  });

export const fromWire = (text) =>
  JSON.parse(text, (_, value) => (value?.base64 === undefined ? value : Buffer.from(value.base64, "base64")));
