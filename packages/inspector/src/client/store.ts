/** Fits React's `useSyncExternalStore(store.subscribe, store.getSnapshot)`. Neither function needs its `this`. */
export interface Store<Snapshot> {
  /** Returns how to stop. */
  subscribe(listener: () => void): () => void;
  /** The same object until something changes. */
  getSnapshot(): Snapshot;
}

/** A listener's failure is thrown on its own, so that it stops neither the other listeners nor the connection. */
export function notify<Values extends unknown[]>(
  listeners: Iterable<(...values: Values) => void>,
  ...values: Values
): void {
  for (const listener of [...listeners]) {
    try {
      listener(...values);
    } catch (error) {
      queueMicrotask(() => {
        throw error;
      });
    }
  }
}

export class Cell<Snapshot> implements Store<Snapshot> {
  private readonly listeners = new Set<() => void>();

  constructor(private snapshot: Snapshot) {}

  readonly getSnapshot = (): Snapshot => this.snapshot;

  readonly subscribe = (listener: () => void): (() => void) => {
    const entry = (): void => listener();
    this.listeners.add(entry);
    return () => void this.listeners.delete(entry);
  };

  set(snapshot: Snapshot): void {
    if (snapshot === this.snapshot) return;
    this.snapshot = snapshot;
    notify(this.listeners);
  }
}
