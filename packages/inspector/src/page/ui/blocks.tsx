/** A long run of lines, of which only those near the view are in the document. */
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useIsNear } from "./hooks.ts";

const BLOCK_LINES = 100;
/** Past this many blocks they are nested, so that the placeholders stay few too. */
const MAX_BLOCKS = 50;
/** This many lines are always drawn, so that the browser can search and select them. */
const STEADY_LINES = 500;
const LINE_PX = 20;

interface Props {
  start?: number;
  end: number;
  /** A line that is drawn wherever the view is. */
  wanted?: number;
  children(start: number, end: number): ComponentChildren;
}

function Block(props: Props & { start: number }): JSX.Element {
  const { start, end, wanted = -1, children } = props;
  const [box, isNear] = useIsNear<HTMLDivElement>();
  const isDrawn = isNear || start < STEADY_LINES || (start <= wanted && wanted < end);
  // Lines wrap, so a block that leaves keeps the height that it had.
  const height = useRef<number>();
  useLayoutEffect(() => {
    if (!isDrawn || !box.current) return;
    const observer = new ResizeObserver(([entry]) => {
      height.current = entry?.contentRect.height;
    });
    observer.observe(box.current);
    return () => observer.disconnect();
  }, [isDrawn]);
  return (
    <div ref={box} style={{ height: isDrawn ? undefined : (height.current ?? (end - start) * LINE_PX) }}>
      {isDrawn && (end - start > BLOCK_LINES ? <Blocks {...props} /> : children(start, end))}
    </div>
  );
}

export function Blocks({ start = 0, end, ...rest }: Props): JSX.Element {
  let size = BLOCK_LINES;
  while (size * MAX_BLOCKS < end - start) size *= MAX_BLOCKS;
  const starts = Array.from({ length: Math.ceil((end - start) / size) }, (_, index) => start + index * size);
  return (
    <>
      {starts.map((first) => {
        const last = Math.min(end, first + size);
        return <Block key={`${first} ${last}`} {...rest} start={first} end={last} />;
      })}
    </>
  );
}
