/**
 * The library turns a document's tokens into nodes in one go, which for a large one would hold the thread. So each large
 * collection is handed to it first, a batch of items at a time, and is then cut down to its last item.
 */
import { Composer, CST, isCollection, type ParsedNode, type YAMLError } from "yaml";
import type { Call } from "../../../process/src/call.ts";

type Collection = CST.BlockMap | CST.BlockSequence | CST.FlowCollection;

/** In items, those of nested collections included. */
const BATCH = 500;
const UNITS_PER_ITEM = 800;

export const newComposer = (): Composer =>
  new Composer({ schema: "failsafe", uniqueKeys: false, keepSourceTokens: true, logLevel: "silent" });

/** A collection with only these of its items. */
function part(token: Collection, from: number, to?: number): Collection {
  const items: CST.CollectionItem[] = token.items.slice(from, to);
  const [first, ...rest] = items;
  if (from === 0 || !first) return { ...token, items } as Collection;
  const start = first.start.filter(({ type }) => type !== "comma");
  const offset = token.type === "block-map" ? (first.key?.offset ?? token.offset) : token.offset;
  return { ...token, offset, items: [{ ...first, start }, ...rest] } as Collection;
}

export class Batches {
  readonly errors: YAMLError[] = [];
  private readonly whole = new Map<unknown, { token: Collection; nodes: unknown[] }>();

  constructor(private readonly call: Call) {}

  /** Gives how many items are left for the library to compose. */
  async compose(token: CST.Token | null | undefined): Promise<number> {
    if (!CST.isCollection(token)) return 0;
    const tokens: CST.CollectionItem[] = token.items;
    const sizes: number[] = [];
    for (const { key, value } of tokens) {
      // In brackets, an item is held as a key until a colon fails to follow.
      const inner = value ?? key;
      sizes.push(1 + (CST.isCollection(inner) ? await this.compose(inner) : 0));
      if (this.call.due(10)) await this.call.rest();
    }
    const sum = (from: number): number => sizes.slice(from).reduce((total, size) => total + size, 0);
    if (sum(0) <= BATCH) return sum(0);

    const nodes: unknown[] = [];
    for (let [from, to, size] = [0, 0, 0]; to < tokens.length; ) {
      size += sizes[to++] ?? 0;
      if (size < BATCH && to < tokens.length) continue;
      // Each batch starts with the item before it, so that the library sees every join between two.
      const overlap = Math.min(from, 1);
      for (const node of this.batch(part(token, from - overlap, to)).slice(overlap)) nodes.push(node);
      if (this.call.due(size * UNITS_PER_ITEM)) await this.call.rest();
      [from, size] = [to, 0];
    }
    this.whole.set(token, { token: { ...token }, nodes });
    const last = Math.max(0, nodes.length - 1);
    Object.assign(token, part(token, last));
    return sum(last);
  }

  /** Gives a collection that was cut down all of its items again. */
  restore(node: ParsedNode): void {
    const whole = this.whole.get(node.srcToken);
    if (!whole) return;
    Object.assign(node, { items: whole.nodes });
    Object.assign(node.srcToken ?? {}, whole.token);
    node.range[0] = whole.token.offset;
  }

  private batch(value: Collection): unknown[] {
    const [document] = newComposer().compose([{ type: "document", offset: value.offset, start: [], value }]);
    this.errors.push(...(document?.errors.slice(0, 1) ?? []));
    return isCollection(document?.contents) ? document.contents.items : [];
  }
}
