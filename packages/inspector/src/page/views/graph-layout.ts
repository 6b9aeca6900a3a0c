/** Places a graph's nodes by springs and repulsion. The same graph always gets the same picture. */

export interface Place {
  x: number;
  y: number;
}

const STEPS = 250;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
/** Draws unconnected parts together. A spring's natural length is 1. */
const GRAVITY = 0.12;
/** With no limit, a small part is pushed so far out that the rest is drawn tiny. */
const REPELS_WITHIN = 3;

/** Each coordinate is from 0 to 1. */
export function layOut(names: string[], edges: [string, string][]): Map<string, Place> {
  const nodes = names.map((name, index) => {
    const [radius, angle] = [Math.sqrt(index + 0.5) / 2, index * GOLDEN_ANGLE];
    return { name, x: radius * Math.cos(angle), y: radius * Math.sin(angle), dx: 0, dy: 0 };
  });
  const byName = new Map(nodes.map((node) => [node.name, node]));
  type Node = (typeof nodes)[number];
  const push = (a: Node, b: Node, force: (distance: number) => number): void => {
    const [x, y] = [a.x - b.x, a.y - b.y];
    const distance = Math.sqrt(x * x + y * y) || 0.01;
    const scale = force(distance) / distance;
    a.dx += x * scale;
    a.dy += y * scale;
    b.dx -= x * scale;
    b.dy -= y * scale;
  };
  const repel = (distance: number): number => (distance < REPELS_WITHIN ? 1 / distance : 0);
  const attract = (distance: number): number => -distance * distance;

  for (let step = 0; step < STEPS; step++) {
    for (const [i, a] of nodes.entries()) for (const b of nodes.slice(0, i)) push(a, b, repel);
    for (const [from, to] of edges) {
      const [a, b] = [byName.get(from), byName.get(to)];
      if (a && b) push(a, b, attract);
    }
    const reach = 1 - step / STEPS;
    for (const node of nodes) {
      const [dx, dy] = [node.dx - node.x * GRAVITY, node.dy - node.y * GRAVITY];
      const scale = Math.min(0.2, reach / (Math.hypot(dx, dy) || 1));
      Object.assign(node, { x: node.x + dx * scale, y: node.y + dy * scale, dx: 0, dy: 0 });
    }
  }

  const normalise = (values: number[]): ((value: number) => number) => {
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return (value) => 0.5 + (value - (least + most) / 2) / Math.max(most - least, 2.5);
  };
  const [fitX, fitY] = [normalise(nodes.map(({ x }) => x)), normalise(nodes.map(({ y }) => y))];
  return new Map(nodes.map(({ name, x, y }) => [name, { x: fitX(x), y: fitY(y) }]));
}
