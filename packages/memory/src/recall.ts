/** Finds entities by text and walks out from them. Every query has a limit that follows from the caller's. */
import { type Entity, factOf, type Graph, type Side } from "./graph.ts";
import type { Params } from "./params.ts";
import type { Fact, RecalledFact, RecallResult } from "./types.ts";
import { partsOf, phrase, type Word, wordsOf } from "./words.ts";

const MAX_WORDS = 64;
const MAX_LOOSE_WORDS = 16;
const MIN_PREFIX_LENGTH = 3;

/** A task's or a persona's own fields, presented as facts. */
export type OwnFacts = (entity: string) => Fact[];

function asPrefix(word: Word): string {
  return word.length === 1 && word.join("").length >= MIN_PREFIX_LENGTH ? `${phrase(word)}*` : phrase(word);
}

/** Entities that have some of the words. A rare word counts for more than a common one. */
function nearest(words: Word[], search: (expression: string) => Entity[]): Entity[] {
  const scored = new Map<number, { entity: Entity; score: number }>();
  for (const part of [...new Set(words.flatMap(partsOf).map(phrase))].slice(0, MAX_LOOSE_WORDS)) {
    const found = search(part);
    for (const entity of found) {
      scored.set(entity.id, { entity, score: (scored.get(entity.id)?.score ?? 0) + 1 / found.length });
    }
  }
  return [...scored.values()].sort((a, b) => b.score - a.score).map(({ entity }) => entity);
}

/** Groups of matches, the better first. */
function findMatches(graph: Graph, query: string, limit: number, label?: string) {
  // Two matches can share one fact, so it takes this many to be sure of more facts than the limit.
  const enough = 2 * limit + 1;
  const search = (expression: string): Entity[] => (expression ? graph.search(expression, enough, label) : []);
  const words = wordsOf(query).slice(0, MAX_WORDS);
  const exact = graph.entity(query);
  let found = search(words.map(phrase).join(" "));
  if (!exact && found.length === 0) found = search(words.map(asPrefix).join(" "));
  if (!exact && found.length === 0) return { groups: [nearest(words, search).slice(0, enough)], partial: true };
  const others = found.filter(({ id }) => id !== exact?.id).sort((a, b) => a.name.length - b.name.length);
  const same = others.filter(({ name }) => name.toLowerCase() === query.toLowerCase());
  return { groups: [exact ? [exact, ...same] : same, others.filter((one) => !same.includes(one))], partial: false };
}

class Walk {
  readonly facts: RecalledFact[] = [];
  private readonly seenFacts = new Set<number>();
  private readonly seenEntities = new Set<number>();

  constructor(
    private readonly graph: Graph,
    private readonly ownFacts: OwnFacts,
    private readonly wanted: number,
    private readonly label: string | undefined,
  ) {}

  private get room(): number {
    return this.wanted - this.facts.length;
  }

  /** Takes the facts that touch the entities, and returns those at their other ends. */
  expand(candidates: Entity[], depth: number): Entity[] {
    const entities = candidates.filter(({ id }) => !this.seenEntities.has(id) && this.seenEntities.add(id));
    for (const { name } of entities) {
      if (this.room <= 0) return [];
      const own = this.ownFacts(name).filter(({ label }) => this.label === undefined || label === this.label);
      this.facts.push(...own.map((fact) => ({ ...fact, depth })));
    }
    const reached: Entity[] = [];
    const sides: Side[] = ["subject", "object"];
    let sources = entities.flatMap(({ id }) => sides.map((side) => ({ id, side, before: Number.MAX_SAFE_INTEGER })));
    // Take facts from each entity in turn, so that one with very many does not crowd out the others.
    while (sources.length > 0 && this.room > 0) {
      const share = Math.ceil(this.room / sources.length);
      sources = sources.filter((source) => {
        if (this.room <= 0) return false;
        const rows = this.graph.touching(source.id, source.side, source.before, share, this.label);
        for (const row of rows) {
          source.before = row.id;
          if (this.seenFacts.has(row.id)) continue;
          this.seenFacts.add(row.id);
          this.facts.push({ ...factOf(row), depth });
          reached.push({ id: row.subjectId, name: row.subject }, { id: row.objectId, name: row.object });
        }
        return rows.length === share;
      });
    }
    return reached;
  }
}

const cutTo = (facts: RecalledFact[], limit: number): RecallResult =>
  facts.length > limit ? { facts: facts.slice(0, limit), truncated: true } : { facts };

/** Without a query, the newest facts. */
export function recall(graph: Graph, ownFacts: OwnFacts, params: Params<"recall">): RecallResult {
  const { query, limit, label } = params;
  if (query === undefined) {
    const newest = graph.newest(limit + 1, label).map((row) => ({ ...factOf(row), depth: 1 }));
    return cutTo(newest, limit);
  }
  const { groups, partial } = findMatches(graph, query, limit, label);
  const walk = new Walk(graph, ownFacts, limit + 1, label);
  let frontier = groups.flatMap((group) => walk.expand(group, 1));
  for (let depth = 2; depth <= params.depth && frontier.length > 0; depth++) frontier = walk.expand(frontier, depth);
  return { ...cutTo(walk.facts, limit), ...(partial && walk.facts.length > 0 && { partial: true }) };
}
