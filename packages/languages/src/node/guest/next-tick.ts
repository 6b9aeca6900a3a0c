import { type Callback, callable } from "./host.ts";

export const ticks: (() => unknown)[] = [];

export function nextTick(callback: Callback, ...args: unknown[]): void {
  callable("callback", callback);
  ticks.push(() => callback(...args));
}
