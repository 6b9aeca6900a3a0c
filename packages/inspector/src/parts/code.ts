/** What the page loads when it first shows code: the parsers that colour it, and the editor. */
export { type Editor, mergeText, openEditor } from "./editor.ts";
export { highlight, type Token } from "./languages.ts";
