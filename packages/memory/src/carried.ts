/** Memory as pages of JSON, for a fork and an export. Archives hold this format, so it may only grow. */
import * as z from "zod";
import type { Core } from "../../core/src/core.ts";
import { validate } from "../../core/src/route.ts";
import type { Carried } from "../../exec/src/part.ts";
import { factOf } from "./graph.ts";
import { mark, owner, taskFields, traitName, traitValue, triplet } from "./params.ts";
import { OWNERS } from "./persona.ts";
import { hasMemory, withTables } from "./tables.ts";

const ROWS_PER_QUERY = 1000;
const PAGE_BYTES = 240 * 1024;

const stamp = { time: z.int(), actor: mark.optional(), label: mark.optional() };
const Page = z.strictObject({
  facts: z.array(triplet.extend(stamp)).default([]),
  tasks: z.array(z.strictObject({ ...taskFields, ...stamp })).default([]),
  traits: z.array(z.strictObject({ owner, name: traitName, value: traitValue, ...stamp })).default([]),
});

function* pagesOf(field: keyof z.output<typeof Page>, rows: object[]): Generator<unknown> {
  const encoder = new TextEncoder();
  let page: object[] = [];
  let bytes = 0;
  for (const row of rows) {
    page.push(row);
    bytes += encoder.encode(JSON.stringify(row)).length;
    if (bytes < PAGE_BYTES) continue;
    yield { [field]: page };
    page = [];
    bytes = 0;
  }
  if (page.length > 0) yield { [field]: page };
}

export function carriedMemory(core: Core): Carried {
  return {
    name: "memory",

    *exportPages() {
      if (!hasMemory(core)) return;
      for (let after: number | undefined = 0; after !== undefined; ) {
        const from: number = after;
        const rows = withTables(core, ({ graph }) => graph.matching({}, from, ROWS_PER_QUERY));
        yield* pagesOf("facts", rows.map(factOf));
        after = rows.at(-1)?.id;
      }
      for (let after: string | undefined = ""; after !== undefined; ) {
        const from: string = after;
        const rows = withTables(core, ({ tasks }) => tasks.after(from, ROWS_PER_QUERY));
        yield* pagesOf("tasks", rows);
        after = rows.at(-1)?.id;
      }
      const held = withTables(core, ({ traits }) => OWNERS.flatMap((whose) => traits.of(whose)));
      yield* pagesOf("traits", held);
    },

    /** If a task or a trait exists already, the newer of the two is kept. */
    importPage(given) {
      const page = validate(Page, given, "a page of memory");
      withTables(core, ({ graph, tasks, traits }) => {
        graph.add(page.facts);
        for (const task of page.tasks) {
          const known = tasks.find(task.id);
          if (!known || known.time < task.time) tasks.put(task, known ? "state" : "created");
        }
        const later = page.traits.filter(
          (trait) => !traits.of(trait.owner).some(({ name, time }) => name === trait.name && time >= trait.time),
        );
        traits.change(later);
      });
    },
  };
}
