/** What the page loads when it first shows a terminal: xterm.js. */
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import rules from "@xterm/xterm/css/xterm.css";
import { document } from "./styled-document.ts";

export interface Size {
  cols: number;
  rows: number;
}

interface Options {
  /** `isTyped` is false for the terminal's own answer to a program's question. */
  onInput(bytes: Uint8Array, isTyped: boolean): void;
  onResize(size: Size): void;
  /** Ctrl+` was pressed. Tab and Escape belong to the program. */
  onLeave(): void;
}

export interface Screen {
  size(): Size;
  show(bytes: Uint8Array, done: () => void): void;
  focus(): void;
  close(): void;
}

/** Programs choose their colours for a dark screen, so it is dark in both of the page's schemes. */
const THEME = { background: "#14171c", foreground: "#e2e6ec", selectionBackground: "#82aaff55" };

document.createElement("style").textContent = rules;

export function openScreen(host: HTMLElement, { onInput, onResize, onLeave }: Options): Screen {
  const { fontFamily } = getComputedStyle(host);
  const terminal = new Terminal({
    documentOverride: document,
    fontFamily,
    fontSize: 13,
    scrollback: 5000,
    theme: THEME,
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(host);
  fit.fit();

  // A key's event comes just before its data.
  let key: string | undefined;
  terminal.onKey((event) => {
    key = event.key;
  });
  // Every answer is an escape sequence. Text from a paste or an input method is none, but for a paste's brackets.
  const isTyped = (text: string): boolean => text === key || !text.startsWith("\x1b") || text.startsWith("\x1b[200~");
  terminal.onData((text) => onInput(new TextEncoder().encode(text), isTyped(text)));
  terminal.onBinary((text) =>
    onInput(
      Uint8Array.from(text, (char) => char.charCodeAt(0)),
      false,
    ),
  );
  terminal.onResize(onResize);
  terminal.attachCustomKeyEventHandler(({ ctrlKey, code, type }) => {
    const leaves = ctrlKey && code === "Backquote";
    if (leaves && type === "keydown") onLeave();
    return !leaves;
  });
  const observer = new ResizeObserver(() => fit.fit());
  observer.observe(host);
  return {
    size: () => ({ cols: terminal.cols, rows: terminal.rows }),
    show: (bytes, done) => terminal.write(bytes, done),
    focus: () => terminal.focus(),
    close() {
      observer.disconnect();
      terminal.dispose();
    },
  };
}
