import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import type { Store } from "../../client/live.ts";
import { hasCode } from "../routes.ts";

const REFRESH_GAP_MS = 250;

/** Draws the component again whenever the source changes. */
export function useSubscription(source: { subscribe(listener: () => void): () => void }): void {
  const [, redraw] = useReducer((count: number, _: undefined) => count + 1, 0);
  useLayoutEffect(() => source.subscribe(() => redraw(undefined)), [source]);
}

export function useStore<T>(store: Store<T>): T {
  useSubscription(store);
  return store.getSnapshot();
}

export interface Loaded<T> {
  value?: T;
  error?: unknown;
}

/**
 * Loads once, and again whenever `version` changes, one load at a time. The last value stays meanwhile, and also
 * while the server is away. To load something else, give the component another `key`.
 */
export function useLoaded<T>(load: (previous: T | undefined) => Promise<T>, version: unknown): Loaded<T> {
  const [state, setState] = useState<Loaded<T>>({});
  const job = useRef({ load, state, running: false, wanted: false }).current;
  job.load = load;

  async function work(): Promise<void> {
    job.running = true;
    while (job.wanted) {
      job.wanted = false;
      const { value } = job.state;
      job.state = await job.load(value).then(
        (next) => ({ value: next }),
        (error) => (hasCode(error, "OFFLINE") && value !== undefined ? { value } : { error }),
      );
      setState(job.state);
      await new Promise((resolve) => setTimeout(resolve, REFRESH_GAP_MS));
    }
    job.running = false;
  }

  useEffect(() => {
    job.wanted = true;
    if (!job.running) void work();
    return () => {
      job.wanted = false;
    };
  }, [version]);
  return state;
}

export function useSize<E extends Element>(): [ref: { current: E | null }, size: { width: number; height: number }] {
  const ref = useRef<E>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setSize(entry.contentRect));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, size];
}
