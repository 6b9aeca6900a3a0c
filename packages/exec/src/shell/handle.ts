import type { ExecEvent, ExecHandle, ExecResult } from "./types.ts";

export interface HandleSource<Value> {
  id: string;
  /** Called at the first read, so a stream that nobody reads costs nothing and holds nothing back. */
  events(): AsyncIterator<ExecEvent<Value>>;
  result(): Promise<ExecResult<Value>>;
  kill(signal?: string): Promise<void>;
}

export function createHandle<Value>({ id, events, result, kill }: HandleSource<Value>): ExecHandle<Value> {
  let outcome: Promise<ExecResult<Value>> | undefined;
  return Object.assign(streamOf(events), { id, kill, result: () => (outcome ??= result()) });
}

/** Pulls from the iterator only as the stream is read. */
export function streamOf<T>(open: () => AsyncIterator<T>): ReadableStream<T> {
  let iterator: AsyncIterator<T> | undefined;
  let cancelled = false;
  return new ReadableStream<T>(
    {
      async pull(controller) {
        iterator ??= open();
        const next = await iterator.next();
        if (cancelled) return;
        if (next.done) controller.close();
        else controller.enqueue(next.value);
      },
      cancel() {
        cancelled = true;
        // Not awaited: a generator returns only after its pending step, which may wait long for output.
        void iterator?.return?.();
      },
    },
    { highWaterMark: 0 },
  );
}
