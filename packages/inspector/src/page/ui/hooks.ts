import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import type { Store } from "../../client/live.ts";
import { isPassing, pause, RETRY_MS } from "../routes.ts";

const REFRESH_GAP_MS = 250;
const POLL_MS = 2000;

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
 * while the server is away, when it tries again. To load something else, give the component another `key`.
 */
export function useLoaded<T>(load: (previous: T | undefined) => Promise<T>, version: unknown): Loaded<T> {
  const [state, setState] = useState<Loaded<T>>({});
  const job = useRef({ load, state, running: false, wanted: false, mounted: true }).current;
  job.load = load;

  async function work(): Promise<void> {
    job.running = true;
    while (job.wanted && job.mounted) {
      job.wanted = false;
      const { value } = job.state;
      const next: Loaded<T> = await job.load(value).then(
        (loaded) => ({ value: loaded }),
        (error) => ({ error }),
      );
      const retries = isPassing(next.error);
      job.wanted ||= retries;
      job.state = retries && value !== undefined ? { value } : next;
      setState(job.state);
      if (retries || next.value !== undefined || next.error !== undefined)
        await pause(retries ? RETRY_MS : REFRESH_GAP_MS);
    }
    job.running = false;
  }

  useEffect(() => {
    job.wanted = job.mounted = true;
    if (!job.running) void work();
    return () => {
      job.mounted = false;
    };
  }, [version]);
  return state;
}

/** A version for what no event tells of. It grows while the view is shown, so that otherwise the object can sleep. */
export function usePolls(isShown: boolean): number {
  const [polls, setPolls] = useState(0);
  useEffect(() => {
    const timer = isShown ? setInterval(() => document.hidden || setPolls((n) => n + 1), POLL_MS) : undefined;
    return () => clearInterval(timer);
  }, [isShown]);
  return polls;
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

/** How far outside its scroller an element counts as near. */
const NEAR = "800px";

/** Whether the element is in view, or nearly so. */
export function useIsNear<E extends Element>(): [ref: { current: E | null }, isNear: boolean] {
  const ref = useRef<E>(null);
  const [isNear, setNear] = useState(false);
  useLayoutEffect(() => {
    const options = { root: ref.current?.closest(".scroller"), rootMargin: NEAR };
    const observer = new IntersectionObserver((entries) => setNear(entries.at(-1)?.isIntersecting ?? false), options);
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, isNear];
}
