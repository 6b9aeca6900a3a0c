/** CodeMirror, set up to give back exactly the text that it was given. */
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { drawSelection, EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { diff3Merge } from "node-diff3";
import { languageOf, TOKEN_TAGS } from "./languages.ts";

interface Options {
  path: string;
  text: string;
  onChange(text: string): void;
  onSave(): void;
}

export interface Editor {
  /** One step, which Ctrl-Z takes back. */
  replace(text: string): void;
  focus(): void;
  close(): void;
}

const COLOURS = HighlightStyle.define(
  Object.entries(TOKEN_TAGS).map(([name, tag]) => ({ tag, color: `var(--${name})` })),
);

const THEME = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "var(--mono)" },
  ".cm-gutters": { border: "0", background: "var(--page)", color: "var(--muted)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "52px", paddingRight: "10px" },
  ".cm-cursor": { borderColor: "var(--text)" },
  ".cm-selectionBackground": { background: "color-mix(in srgb, var(--accent) 25%, transparent) !important" },
  ".cm-panels": { background: "var(--panel)", color: "var(--text)", borderColor: "var(--rule)" },
  ".cm-button, .cm-textfield": { background: "var(--raised)", color: "var(--text)", borderColor: "var(--edge)" },
  ".cm-panel.cm-search [name=close]": { color: "var(--text)" },
});

function replaceSelected(view: EditorView, text: string): boolean {
  if (view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(text), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

/**
 * CodeMirror leaves typing to the browser. Chromium gives text that replaces a selection the old text's colour, as an
 * inline style, which the page's policy forbids. So the editor replaces a selection itself.
 */
const TYPING_OVER = EditorView.domEventHandlers({
  beforeinput: ({ inputType, data }, view) => inputType === "insertText" && !!data && replaceSelected(view, data),
  // An input method's text cannot be cancelled, so the selection goes first.
  compositionstart: (_, view) => void replaceSelected(view, ""),
});

export function openEditor(host: HTMLElement, { path, text, onChange, onSave }: Options): Editor {
  const save = (): boolean => {
    onSave();
    return true;
  };
  // In a shadow root CodeMirror adopts its style sheet. In a document it would add a <style>, which the policy forbids.
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const view = new EditorView({
    root,
    parent: root,
    doc: text,
    extensions: [
      // By default a stray CR would become a line end.
      EditorState.lineSeparator.of("\n"),
      EditorView.clipboardInputFilter.of((pasted) => pasted.replaceAll("\r\n", "\n")),
      EditorView.contentAttributes.of({ "aria-label": "Text of the file" }),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && onChange(state.doc.toString())),
      EditorView.lineWrapping,
      TYPING_OVER,
      indentUnit.of(/^(\t| {4}| {2})/m.exec(text)?.[1] ?? "  "),
      keymap.of([{ key: "Mod-s", run: save }, ...defaultKeymap, ...historyKeymap, ...searchKeymap, indentWithTab]),
      [lineNumbers(), history(), drawSelection(), highlightSpecialChars(), bracketMatching()],
      [THEME, syntaxHighlighting(COLOURS), languageOf(path) ?? []],
    ],
  });
  return {
    replace: (insert) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } }),
    focus: () => view.focus(),
    close: () => view.destroy(),
  };
}

/** Both sides' changes to `base`. Where they changed the same lines, both versions stand between markers. */
export function mergeText(base: string, mine: string, theirs: string): { text: string; clashes: number } {
  const regions = diff3Merge(mine.split("\n"), base.split("\n"), theirs.split("\n"));
  const lines = regions.flatMap(({ ok, conflict }) =>
    conflict ? ["<<<<<<< yours", ...conflict.a, "=======", ...conflict.b, ">>>>>>> theirs"] : (ok ?? []),
  );
  return { text: lines.join("\n"), clashes: regions.filter(({ conflict }) => conflict).length };
}
