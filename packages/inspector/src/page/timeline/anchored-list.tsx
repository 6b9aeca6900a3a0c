import { Component, type ComponentChildren, createRef, type JSX } from "preact";

/** How near an end of the list the view comes before more is asked for. */
const REACH_PX = 600;

interface Props {
  /** Whether the top row is the newest there is. A reader at the top then stays there as rows arrive. */
  atHead: boolean;
  onLeaveTop(isAway: boolean): void;
  onNearTop(): void;
  onNearBottom(): void;
  children: ComponentChildren;
}

type Anchor = { row: Element; top: number };

/** Keeps the rows in view where they are, whatever comes or goes around them. Not every browser does so itself. */
export class AnchoredList extends Component<Props> {
  private readonly scroller = createRef<HTMLDivElement>();
  private wasAtHead = true;

  override getSnapshotBeforeUpdate(): Anchor[] {
    const element = this.scroller.current;
    if (!element || (element.scrollTop === 0 && this.wasAtHead)) return [];
    const view = element.getBoundingClientRect();
    const anchors: Anchor[] = [];
    for (const row of element.querySelectorAll(".event")) {
      const { top, bottom } = row.getBoundingClientRect();
      if (top > view.bottom) break;
      // A running command moves when it ends, and the view must not follow it.
      if (bottom > view.top && !row.classList.contains("running")) anchors.push({ row, top });
    }
    return anchors;
  }

  override componentDidUpdate(_props: Props, _state: unknown, anchors: Anchor[]): void {
    const element = this.scroller.current;
    const anchor = anchors.find(({ row }) => row.isConnected);
    const shift = anchor ? anchor.row.getBoundingClientRect().top - anchor.top : 0;
    if (element && shift !== 0) element.scrollTop += shift;
    this.wasAtHead = this.props.atHead;
    this.look();
  }

  override componentDidMount(): void {
    this.look();
  }

  toTop(): void {
    this.wasAtHead = true;
    this.scroller.current?.scrollTo(0, 0);
  }

  private readonly look = (): void => {
    const element = this.scroller.current;
    if (!element?.clientHeight) return;
    const { scrollTop, scrollHeight, clientHeight } = element;
    const below = scrollHeight - scrollTop - clientHeight;
    this.props.onLeaveTop(scrollTop > 0);
    if (below < REACH_PX) this.props.onNearBottom();
    else if (scrollTop < REACH_PX) this.props.onNearTop();
  };

  render(): JSX.Element {
    return (
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      <div ref={this.scroller} class="scroller events" tabIndex={0} onScroll={this.look}>
        {this.props.children}
      </div>
    );
  }
}
