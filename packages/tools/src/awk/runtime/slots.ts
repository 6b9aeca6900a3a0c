/** Where values are kept: variables, and the elements of arrays. */
import type { Pace } from "../../../../process/src/pace.ts";
import { type BytesOf, type Key, type KeyOrder, orderStartingWith } from "./key-order.ts";
import { fatal, fromInput, lengthOf, type Value } from "./values.ts";
import type { Work } from "./work.ts";

/** Undefined until its first use decides between a scalar and an array. */
export type Content = Value | AwkArray | undefined;

export class Slot {
  constructor(public content: Content) {}

  /** Looks without deciding anything. */
  peek(): Content {
    return this.content;
  }

  read(): Value {
    const { content } = this;
    if (typeof content === "number" || typeof content === "string") return content;
    if (content instanceof AwkArray) throw fatal("attempt to use array in a scalar context");
    this.content = content ?? null;
    return content ?? null;
  }

  write(value: Value): void {
    if (this.content instanceof AwkArray) throw fatal("attempt to use array in a scalar context");
    this.content = value;
  }

  array(): AwkArray {
    if (this.content === undefined) this.content = new AwkArray();
    if (this.content instanceof AwkArray) return this.content;
    throw fatal("attempt to use a scalar as an array");
  }
}

/** A parameter that was given an undecided variable. If the function makes it an array, the caller has that array too. */
export class Undecided extends Slot {
  private readonly origin: Slot;

  constructor(given: Slot) {
    super(undefined);
    this.origin = given instanceof Undecided ? given.origin : given;
  }

  override peek(): Content {
    const shared = this.origin.content;
    return this.content === undefined && shared instanceof AwkArray ? shared : this.content;
  }

  override read(): Value {
    if (this.content === undefined) this.origin.read();
    return super.read();
  }

  override array(): AwkArray {
    if (this.content === undefined) this.content = this.origin.array();
    return super.array();
  }
}

/** A special variable, such as FS. */
export class Watched extends Slot {
  constructor(
    content: Value,
    private readonly changed: (value: Value) => void,
  ) {
    super(content);
  }

  override write(value: Value): void {
    this.content = value;
    this.changed(value);
  }
}

const INTEGER = /^(?:0|-?[1-9]\d{0,9})$/;
const NINE = 57;
const UNITS_PER_KEY = 40;
/** Roughly, with its place in the map and in the order. */
export const BYTES_PER_ELEMENT = 110;

export function toKey(text: string): Key {
  if (!(text.charCodeAt(0) <= NINE && INTEGER.test(text))) return text;
  const number = Number(text);
  return (number | 0) === number ? number | 0 : text;
}

export interface Ordering {
  pace: Pace;
  bytesOf: BytesOf;
}

export class AwkArray {
  readonly elements = new Map<Key, Slot>();
  /** Most arrays never need it. Until a key is removed, it can be made from the order of `elements`. */
  private order: KeyOrder | undefined;

  /** Makes the element if it is missing. */
  at(key: Key): Slot {
    let slot = this.elements.get(key);
    if (slot === undefined) {
      slot = new Slot(undefined);
      this.elements.set(key, slot);
      this.order?.add(key);
    }
    return slot;
  }

  clear(): void {
    if (this.elements.size > 0) this.elements.clear();
    this.order = undefined;
  }

  /** Makes the elements from `first` on, as text from outside. */
  *fill(texts: string[], first: number, pace: Pace): Work {
    let key = first;
    for (const text of texts) {
      this.at(key++).content = fromInput(text);
      if (pace.due(UNITS_PER_KEY)) yield;
    }
  }

  *remove(key: Key, ordering: Ordering): Work {
    if (!this.elements.has(key)) return;
    if (!this.order) yield* this.arrange(ordering);
    this.order = this.order?.remove(key);
    this.elements.delete(key);
  }

  *keys(ordering: Ordering): Work<Key[]> {
    if (!this.order) yield* this.arrange(ordering);
    if (ordering.pace.due(UNITS_PER_KEY * this.elements.size)) yield;
    return this.order?.list() ?? [];
  }

  /** What decides between equal values in a sort, after `keys`. gawk takes a key that it keeps as a number for "". */
  tieBreaker(key: Key): string {
    return this.order?.isBareNumber(key) ? "" : String(key);
  }

  private *arrange({ pace, bytesOf }: Ordering): Work {
    for (const key of this.elements.keys()) {
      this.order ??= orderStartingWith(key, bytesOf);
      this.order.add(key);
      if (pace.due(UNITS_PER_KEY + lengthOf(key))) yield;
    }
  }
}

/** About how many bytes of memory these hold, and in how many slots. */
export function weigh(slots: Iterable<Slot>): { bytes: number; count: number } {
  const total = { bytes: 0, count: 0 };
  const arrays = new Set<AwkArray>();
  const add = ({ content }: Slot): void => {
    total.count++;
    if (content instanceof AwkArray) arrays.add(content);
    else total.bytes += lengthOf(content ?? null);
  };
  for (const slot of slots) add(slot);
  for (const { elements } of arrays) {
    total.bytes += BYTES_PER_ELEMENT * (elements.size + 2);
    elements.forEach((slot, key) => {
      total.bytes += lengthOf(key);
      add(slot);
    });
  }
  return total;
}
