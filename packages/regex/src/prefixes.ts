/** Turns `abc|abd` into `ab(c|d)`, so that 2,000 words cost a matcher little more than one. */
import type { Fold } from "./characters.ts";
import { choice, type Node, sequence } from "./tree.ts";

/** Fewer branches are quicker to try one by one. */
const FEW = 8;

const itemsOf = (node: Node): Node[] => (node.type === "sequence" ? node.items : [node]);

/**
 * Branches that match what these do, with the same preference among matches. A branch only ever moves past others
 * that start with a different character. With `backwards`, it is their ends that are shared.
 */
export function sharePrefixes(branches: Node[], fold: Fold, backwards: boolean): Node[] {
  if (branches.length < FEW) return branches;
  const itemAt = (items: Node[], index: number): Node | undefined =>
    items[backwards ? items.length - 1 - index : index];
  const keyOf = (node: Node | undefined): number | string | undefined => {
    if (node?.type === "char") return node.fold ? fold(node.point) : node.point;
    return node?.type === "assert" ? node.kind : undefined;
  };
  const kindOf = (node: Node | undefined): boolean | string | undefined =>
    node?.type === "char" ? node.fold : node?.type === "assert" ? node.kind : undefined;

  const merge = (alike: Node[][]): Node => {
    const [model = []] = alike;
    if (alike.length === 1) return sequence(model);
    const isShared = (index: number): boolean => {
      const wanted = itemAt(model, index);
      const isSame = (node: Node | undefined) => keyOf(node) === keyOf(wanted) && kindOf(node) === kindOf(wanted);
      return keyOf(wanted) !== undefined && alike.every((items) => isSame(itemAt(items, index)));
    };
    let length = 1;
    while (isShared(length)) length++;
    const rest = choice(alike.map((items) => sequence(backwards ? items.slice(0, -length) : items.slice(length))));
    return sequence(backwards ? [rest, ...model.slice(-length)] : [...model.slice(0, length), rest]);
  };

  const groups: Node[][][] = [];
  const open = new Map<number | string | undefined, Node[][]>();
  let kind: ReturnType<typeof kindOf>;
  for (const items of branches.map(itemsOf)) {
    const head = itemAt(items, 0);
    if (kindOf(head) !== kind || kind === undefined) open.clear();
    kind = kindOf(head);
    const group = open.get(keyOf(head)) ?? [];
    if (group.push(items) === 1) groups.push(group);
    open.set(keyOf(head), group);
  }
  return groups.map(merge);
}
