import { expect, test } from "vitest";
import { Lru } from "../src/lru.ts";

const KIB = 1024;
const keptOf = (cache, count) => Array.from({ length: count }, (_, key) => key).filter((key) => cache.get(key));

test("a value that is in use outlasts any number that are not", () => {
  const cache = new Lru(100 * KIB);
  cache.set("hot", true, 10 * KIB);
  for (let key = 0; key < 1000; key++) {
    expect(cache.get("hot")).toBe(true);
    cache.set(key, true, 10 * KIB);
  }
  const kept = keptOf(cache, 1000);
  expect(kept).toContain(999);
  expect(kept.length).toBeLessThan(9);
});

test("a new value gets in although all the others are in use", () => {
  const cache = new Lru(100 * KIB);
  for (let key = 0; key < 30; key++) {
    cache.set(key, true, 10 * KIB);
    expect(keptOf(cache, 30)).toContain(key);
  }
  expect(keptOf(cache, 30).length).toBeLessThan(10);
});

test("a value too large to keep still replaces the old one", () => {
  const cache = new Lru(100 * KIB);
  cache.set("key", "old", 1);
  cache.set("key", "new", 60 * KIB);
  expect(cache.get("key")).toBe(undefined);
});
