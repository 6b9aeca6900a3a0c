/** Pairs deleted files with added ones, in git's three rounds: equal content, equal names, and then the best scores. */
import type { Buffer } from "node:buffer";
import type { Pacer } from "../../../process/src/diff/index.ts";
import { nameOf } from "../bytes.ts";
import { unsupported } from "../errors.ts";
import { isRegular } from "../store/formats.ts";
import type { FileChange } from "./changes.ts";
import type { Contents } from "./contents.ts";

export const MAX_SCORE = 60_000;
const MAX_FILES_EACH_WAY = 1000;
const CANDIDATES = 4;
const HASH_BASE = 107_927;
const MAX_SPAN = 64;
const MAX_HELD_SPANS = 4_000_000;

/** A file as counts of bytes by the hash of their line, or of their 64 bytes. Hashes and counts alternate, sorted. */
interface Fingerprint {
  size: number;
  spans: Uint32Array;
}

async function fingerprint(data: Buffer, isText: boolean, pacer: Pacer): Promise<Fingerprint> {
  const counts = new Map<number, number>();
  let [low, high, length] = [0, 0, 0];
  for (let at = 0; at < data.length; at++) {
    const byte = data[at] ?? 0;
    if (isText && byte === 13 && data[at + 1] === 10) continue;
    const before = low;
    low = (((low << 7) ^ (high >>> 25)) + byte) | 0;
    high = (high << 7) ^ (before >>> 25);
    if (++length < MAX_SPAN && byte !== 10) continue;
    const hash = ((low + Math.imul(high, 0x61)) >>> 0) % HASH_BASE;
    counts.set(hash, (counts.get(hash) ?? 0) + length);
    if (pacer.due(10 + length)) await pacer.rest();
    low = high = length = 0;
  }
  const spans = new Uint32Array(2 * counts.size);
  for (const [i, hash] of Uint32Array.from(counts.keys()).sort().entries())
    spans.set([hash, counts.get(hash) ?? 0], 2 * i);
  return { size: data.length, spans };
}

function similarity(a: Fingerprint, b: Fingerprint, least: number): number {
  const larger = Math.max(a.size, b.size);
  if (!b.size || larger * (MAX_SCORE - least) < Math.abs(a.size - b.size) * MAX_SCORE) return 0;
  let shared = 0;
  for (let i = 0, j = 0; i < a.spans.length && j < b.spans.length; ) {
    const order = (a.spans[i] ?? 0) - (b.spans[j] ?? 0);
    if (order === 0) shared += Math.min(a.spans[i + 1] ?? 0, b.spans[j + 1] ?? 0);
    if (order <= 0) i += 2;
    if (order >= 0) j += 2;
  }
  return Math.floor((shared * MAX_SCORE) / larger);
}

function groupBy(changes: Iterable<FileChange>, keyOf: (change: FileChange) => string): Map<string, FileChange[]> {
  const groups = new Map<string, FileChange[]>();
  for (const change of changes) if (!groups.get(keyOf(change))?.push(change)) groups.set(keyOf(change), [change]);
  return groups;
}

/** `mayBeSource` limits the search by similarity, which is the costly one. */
export async function findRenames(
  contents: Contents,
  changes: FileChange[],
  least = MAX_SCORE / 2,
  mayBeSource: (path: string) => boolean = () => true,
): Promise<FileChange[]> {
  const { disk } = contents.repo;
  const sources = new Set(changes.filter(({ from, to }) => from && !to));
  const targets = new Set(changes.filter(({ from, to }) => to && !from));
  if (sources.size === 0 || targets.size === 0) return changes;
  const outcome = new Map<FileChange, FileChange[]>();
  const pair = (source: FileChange, target: FileChange, score: number): void => {
    sources.delete(source);
    targets.delete(target);
    const percent = Math.floor((score * 100) / MAX_SCORE);
    outcome.set(source, []).set(target, [{ ...target, from: source.from, oldPath: source.path, score: percent }]);
  };
  const sameName = (a: FileChange, b: FileChange): boolean => nameOf(a.path) === nameOf(b.path);
  const regular = ({ from, to }: FileChange): boolean => isRegular((from ?? to)?.mode ?? 0);

  const prints = new Map<FileChange, Fingerprint>();
  let held = 0;
  const printOf = async (change: FileChange): Promise<Fingerprint> => {
    let print = prints.get(change);
    if (!print) {
      const data = await contents.load(change.path, change.from ?? change.to);
      print = await fingerprint(data, !(await contents.isBinary(change.path, data)), disk);
      held += print.spans.length;
      if (held > MAX_HELD_SPANS) throw unsupported("finding renames among files this large; use --no-renames");
      prints.set(change, print);
    }
    return print;
  };
  const scoreOf = async (source: FileChange, target: FileChange, needed: number): Promise<number> => {
    if (!regular(source) || !regular(target)) return 0;
    const [a, b] = [prints.get(source) ?? (await printOf(source)), prints.get(target) ?? (await printOf(target))];
    if (disk.due(20 + ((a.spans.length + b.spans.length) >> 2))) await disk.rest();
    return similarity(a, b, needed);
  };

  const byContent = groupBy(sources, ({ from }) => from?.oid ?? "");
  for (const target of targets) {
    const equal = byContent.get(target.to?.oid ?? "") ?? [];
    const fits = (source: FileChange) => (regular(source) && regular(target)) || source.from?.mode === target.to?.mode;
    const first = equal.filter((source) => sources.has(source) && fits(source)).slice(0, 100);
    const source = first.find((one) => sameName(one, target)) ?? first[0];
    if (source) pair(source, target, MAX_SCORE);
    if (disk.due(20 + 5 * equal.length)) await disk.rest();
  }

  if (least < MAX_SCORE) {
    const named = groupBy(targets, ({ path }) => nameOf(path));
    const needed = least + Math.floor((MAX_SCORE - least) / 2);
    for (const [name, [source, ...rivals]] of groupBy(sources, ({ path }) => nameOf(path))) {
      const [target, ...others] = named.get(name) ?? [];
      if (!source || !target || rivals.length + others.length > 0 || !mayBeSource(source.path)) continue;
      const score = await scoreOf(source, target, needed);
      if (score >= needed) pair(source, target, score);
    }

    const relevant = [...sources].filter(({ path }) => mayBeSource(path));
    if (relevant.length * targets.size > MAX_FILES_EACH_WAY ** 2) {
      throw unsupported(`finding renames among over ${MAX_FILES_EACH_WAY} files; use --no-renames`);
    }
    type Candidate = { source: FileChange; target: FileChange; score: number; rank: number };
    const candidates: Candidate[] = [];
    for (const target of targets) {
      const best: Candidate[] = [];
      for (const source of relevant) {
        const score = await scoreOf(source, target, least);
        const candidate = { source, target, score, rank: 2 * score + Number(sameName(source, target)) };
        const lowest = Math.min(...best.map(({ rank }) => rank));
        if (best.length < CANDIDATES) best.push(candidate);
        else if (candidate.rank > lowest) best[best.findIndex(({ rank }) => rank === lowest)] = candidate;
      }
      candidates.push(...best);
    }
    for (const { source, target, score } of candidates.sort((a, b) => b.rank - a.rank)) {
      if (score >= least && sources.has(source) && targets.has(target)) pair(source, target, score);
    }
  }
  return changes.flatMap((change) => outcome.get(change) ?? change);
}
