import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get, send } from "../routes.ts";
import { useEventCount } from "../session.ts";
import { formatCount, plural, printable } from "../text.ts";
import { useLoaded } from "../ui/hooks.ts";
import { Empty, Pending } from "../ui/notices.tsx";
import { type Fact, Graph, touches } from "./graph.tsx";

const DRAWN_FACTS = 120;
/** The most that the memory lists. */
const LISTED_TASKS = 100;

interface Summary {
  facts: number;
  entities: number;
  taskCount: number;
  tasks: { id: string; description: string; state: string }[];
  persona: Record<string, Record<string, unknown>>;
}

function List({ title, items }: { title: string; items: [string, string, string?][] }): JSX.Element | null {
  if (items.length === 0) return null;
  return (
    <>
      <h3>{printable(title)}</h3>
      <ul>
        {items.map(([first, muted, last = ""], index) => (
          <li key={index}>
            {printable(first)} <span class="muted">{printable(muted)}</span> {printable(last)}
          </li>
        ))}
      </ul>
    </>
  );
}

export function Memory(): JSX.Element {
  const version = useEventCount(({ kind }) => kind === "memory" || kind === "task");
  const [query, setQuery] = useState("");
  const [picked, choose] = useState<string>();
  const summary = useLoaded(
    () => send<Summary>("POST", "/memory", { action: "introspect", params: { limit: LISTED_TASKS } }),
    version,
  );
  const graph = useLoaded(
    () => get<{ facts: Fact[]; truncated?: true }>("/memory/graph", { query: query.trim(), limit: DRAWN_FACTS }),
    `${version} ${query}`,
  );
  if (!summary.value) return <Pending error={summary.error} />;
  const { facts: count, entities, tasks, taskCount, persona } = summary.value;
  const traits = Object.entries(persona).map(([owner, values]) => [owner, Object.entries(values)] as const);
  if (count + tasks.length === 0 && traits.every(([, values]) => values.length === 0)) {
    return (
      <Empty icon="graph" title="Nothing is remembered yet">
        The facts that an agent stores with its <code>memory</code> tool are drawn here as a graph.
      </Empty>
    );
  }
  const facts = graph.value?.facts ?? [];
  const chosen = facts.some((fact) => touches(fact, picked)) ? picked : undefined;
  const listed = chosen === undefined ? facts : facts.filter((fact) => touches(fact, chosen));
  return (
    <section class="memory" aria-label="Memory">
      <form onSubmit={(event) => event.preventDefault()}>
        <input
          type="search"
          aria-label="Search the memory"
          placeholder="Search the memory"
          maxLength={2000}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <span class="muted">
          {graph.value?.truncated && `${formatCount(facts.length)} drawn of `}
          {plural(count, "fact")} · {plural(entities, "entity", "entities")}
        </span>
      </form>
      {!graph.value && <Pending error={graph.error} />}
      {graph.value && facts.length === 0 && <Empty icon="graph" title={query ? "No fact matches" : "No facts yet"} />}
      {facts.length > 0 && <Graph facts={facts} chosen={chosen} onChoose={choose} />}
      <div class="scroller facts-list">
        {chosen === undefined && [
          <List
            key="tasks"
            title={
              taskCount > tasks.length
                ? `Tasks: ${tasks.length} of ${formatCount(taskCount)}, open ones first`
                : "Tasks"
            }
            items={tasks.map((task) => [task.description, `· ${task.state}`])}
          />,
          ...traits.map(([owner, values]) => (
            <List key={owner} title={`The ${owner}`} items={values.map(([name, value]) => ["", name, String(value)])} />
          )),
        ]}
        <List title={chosen ?? "Facts"} items={listed.map((fact) => [fact.subject, fact.relation, fact.object])} />
      </div>
    </section>
  );
}
