import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { printable, startOf } from "../text.ts";
import { useSize } from "../ui/hooks.ts";
import { layOut, type Place } from "./graph-layout.ts";

const MARGIN = { x: 80, y: 44 };
const NAME_CHARACTERS = 24;
/** Past these counts, labels would cover each other, so the rest show only around the chosen entity. */
const LABELLED_ENTITIES = 40;
const LABELLED_FACTS = 30;

export interface Fact {
  subject: string;
  relation: string;
  object: string;
}

export const touches = (fact: Fact, name?: string): boolean => fact.subject === name || fact.object === name;

function clip(text: string): string {
  const whole = printable(text);
  return whole.length > NAME_CHARACTERS ? `${startOf(whole, NAME_CHARACTERS)}…` : whole;
}

interface Props {
  facts: Fact[];
  chosen?: string;
  onChoose(name?: string): void;
}

export function Graph({ facts, chosen, onChoose }: Props): JSX.Element {
  const [box, { width, height }] = useSize<HTMLDivElement>();
  const { degrees, names, places, links } = useMemo(() => {
    const degrees = new Map<string, number>();
    const links = new Map<string, Fact>();
    for (const fact of facts) {
      for (const name of [fact.subject, fact.object]) degrees.set(name, (degrees.get(name) ?? 0) + 1);
      // Several relations of one pair share a line.
      const pair = JSON.stringify([fact.subject, fact.object]);
      const relations = [links.get(pair)?.relation, fact.relation];
      if (fact.subject !== fact.object) links.set(pair, { ...fact, relation: relations.filter(Boolean).join(", ") });
    }
    const names = [...degrees.keys()].sort().sort((a, b) => (degrees.get(b) ?? 0) - (degrees.get(a) ?? 0));
    const edges = [...links.values()].map(({ subject, object }): [string, string] => [subject, object]);
    return { degrees, names, links, places: layOut(names, edges) };
  }, [facts]);

  const at = (name: string): Place => {
    const { x = 0, y = 0 } = places.get(name) ?? {};
    return { x: MARGIN.x + x * (width - 2 * MARGIN.x), y: MARGIN.y + y * (height - 2 * MARGIN.y) };
  };
  const radius = (name: string): number => Math.min(16, 4 + 2.2 * Math.sqrt(degrees.get(name) ?? 1));
  const near = new Set(facts.filter((fact) => touches(fact, chosen)).flatMap((fact) => [fact.subject, fact.object]));

  const link = ([pair, fact]: [string, Fact]): JSX.Element => {
    const [from, to] = [at(fact.subject), at(fact.object)];
    const along = (share: number): Place => ({
      x: from.x + (to.x - from.x) * share,
      y: from.y + (to.y - from.y) * share,
    });
    const tip = along(1 - (radius(fact.object) + 2) / (Math.hypot(to.x - from.x, to.y - from.y) || 1));
    const label = along(0.55);
    const isNear = touches(fact, chosen);
    return (
      <g key={pair} class={near.size > 0 && !isNear ? "relation faded" : "relation"}>
        <line x1={from.x} y1={from.y} x2={tip.x} y2={tip.y} marker-end="url(#arrow)" />
        {(isNear || facts.length <= LABELLED_FACTS) && (
          <text x={label.x} y={label.y + 3}>
            {clip(fact.relation)}
          </text>
        )}
      </g>
    );
  };

  const entity = (name: string, rank: number): JSX.Element => {
    const { x, y } = at(name);
    const toggle = (): void => onChoose(name === chosen ? undefined : name);
    return (
      // biome-ignore lint/a11y/useSemanticElements: SVG has no button
      <g
        key={name}
        class={near.size > 0 && !near.has(name) ? "entity faded" : "entity"}
        transform={`translate(${x} ${y})`}
        role="button"
        tabindex={0}
        aria-label={printable(name)}
        aria-pressed={name === chosen}
        onClick={toggle}
        onKeyDown={({ key }) => (key === "Enter" || key === " " ? toggle() : key === "Escape" && onChoose())}
      >
        <title>{printable(name)}</title>
        <circle r={radius(name)} />
        {(rank < LABELLED_ENTITIES || near.has(name)) && <text y={radius(name) + 14}>{clip(name)}</text>}
      </g>
    );
  };

  return (
    <div ref={box} class="graph">
      {/* biome-ignore lint/a11y/useSemanticElements: it holds a picture, not a form */}
      <svg role="group" aria-label="Memory graph">
        <marker id="arrow" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5" orient="auto">
          <path d="M0 0l6 3-6 3z" />
        </marker>
        {width > 0 && [[...links].map(link), names.map(entity)]}
      </svg>
    </div>
  );
}
