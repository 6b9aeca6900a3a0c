/** Pictures as models take them. A provider refuses the whole conversation over one bad picture, so each is checked. */
import { imageDimensionsFromData } from "image-dimensions";

/** 5 MiB as base64, which is the least that the large providers allow. */
export const MAX_PICTURE_BYTES = 3.75 * 1024 * 1024;
const MAX_SIDE = 8000;
const BYTES_PER_CALL = 3 * 4096;

export interface Picture {
  mediaType: string;
  /** Base64. */
  data: string;
}

const latin1 = (bytes: Uint8Array): string => String.fromCharCode(...bytes);

export function toBase64(bytes: Uint8Array): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += BYTES_PER_CALL)
    text += btoa(latin1(bytes.subarray(at, at + BYTES_PER_CALL)));
  return text;
}

export const fromBase64 = (text: string): Uint8Array => Uint8Array.from(atob(text), (char) => char.charCodeAt(0));

/** Whether the mark that ends such a file is there. Cameras and editors may add data after it. */
const IS_WHOLE: Record<string, (bytes: Uint8Array) => boolean> = {
  png: (bytes) => bytes.some((byte, at) => byte === 0x49 && latin1(bytes.subarray(at, at + 4)) === "IEND"),
  jpeg: (bytes) => bytes.some((byte, at) => byte === 0xff && bytes[at + 1] === 0xd9),
  gif: (bytes) => bytes.findLast((byte) => byte !== 0) === 0x3b,
  webp: (bytes) => new DataView(bytes.buffer, bytes.byteOffset).getUint32(4, true) + 8 <= bytes.length,
};

/** Undefined if it is no picture. `bytes` may be only the start of a file of `size` bytes. */
export function pictureIn(bytes: Uint8Array, size = bytes.length): { about: string; picture?: Picture } | undefined {
  const found = imageDimensionsFromData(bytes);
  if (!found) return undefined;
  const { type, width, height } = found;
  const about = `a ${type.toUpperCase()} picture of ${width} by ${height} pixels`;
  const isWhole = IS_WHOLE[type];
  if (!isWhole) return { about: `${about}, which cannot be shown; convert it to PNG or JPEG` };
  if (size > MAX_PICTURE_BYTES || Math.max(width, height) > MAX_SIDE) {
    return {
      about: `${about}, too large to show; make a copy of at most ${MAX_PICTURE_BYTES} bytes and ${MAX_SIDE} pixels a side`,
    };
  }
  if (!isWhole(bytes)) return { about: `${about}, which is cut short and cannot be shown` };
  return { about, picture: { mediaType: `image/${type}`, data: toBase64(bytes) } };
}

export const picturesOf = (result: Record<string, unknown>): Picture[] =>
  (result.images as Picture[] | undefined) ?? [];
