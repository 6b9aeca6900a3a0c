/** Real pipes. Node gives a child sockets, and on those Linux refuses to open /dev/stdin and /dev/stderr. */
import { createRequire } from "node:module";

type Pipe2 = (fds: Int32Array, flags: number) => number;

const O_CLOEXEC = 0o2000000;

let pipe2: Pipe2 | null | undefined;

function loadPipe2(): Pipe2 | null {
  if (process.platform !== "linux") return null;
  try {
    const koffi: typeof import("koffi") = createRequire(import.meta.url)("koffi");
    return koffi.load(null).func("int pipe2(int *fds, int flags)");
  } catch {
    // koffi is optional, and commands run on Node's sockets without it.
    return null;
  }
}

/** Undefined where there is none to be had. */
export function openPipe(): { read: number; write: number } | undefined {
  if (pipe2 === undefined) pipe2 = loadPipe2();
  const fds = new Int32Array(2);
  if (pipe2?.(fds, O_CLOEXEC) !== 0) return undefined;
  const [read = -1, write = -1] = fds;
  return { read, write };
}
