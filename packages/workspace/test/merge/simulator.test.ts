import { test } from "vitest";
import { playAgainstModel, playWild } from "./simulator.ts";

const seeds = (count) => Array.from({ length: count }, (_, n) => n + 1);

test.each(seeds(6))("forks, merges, undos and restores agree with a model, through kills (seed %i)", (seed) =>
  playAgainstModel(seed),
);

test.each(seeds(12))("any work merges, is undone, merges again, and merges back (seed %i)", (seed) => playWild(seed));
