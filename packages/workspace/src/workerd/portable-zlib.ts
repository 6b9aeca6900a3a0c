/** zlib in JavaScript, for a Worker that has no `node:zlib` because it lacks the nodejs_compat flag. */
import { deflateRaw, Z_FINISH, Z_STREAM_END, ZStream, zlibInflate, zlibInflateInit2 } from "pako";
import type { Zlib } from "../../../dofs/src/index.ts";

/** zlib's way to ask for no wrapper and a 32 KiB window. */
const RAW_WINDOW_BITS = -15;

export const portableZlib: Zlib = {
  deflateRawSync: deflateRaw,
  // pako's own inflateRaw has no limit on its output. This fills one buffer and stops, so a bomb costs nothing.
  inflateRawSync(input, { chunkSize }) {
    const output = new Uint8Array(chunkSize);
    const stream = new ZStream();
    zlibInflateInit2(stream, RAW_WINDOW_BITS);
    Object.assign(stream, { input, next_in: 0, avail_in: input.length, output, next_out: 0, avail_out: chunkSize });
    const ended = zlibInflate(stream, Z_FINISH) === Z_STREAM_END;
    if (!ended && stream.avail_out > 0) throw new Error(stream.msg || "unexpected end of data");
    return output.subarray(0, stream.next_out);
  },
};
