/** Which parser a file's name calls for, and the classes that its tokens get. */
import { jsxLanguage, tsxLanguage, typescriptLanguage } from "@codemirror/lang-javascript";
import { defineLanguageFacet, Language, StreamLanguage } from "@codemirror/language";
import { c, cpp, csharp, java, kotlin } from "@codemirror/legacy-modes/mode/clike";
import { css } from "@codemirror/legacy-modes/mode/css";
import { dockerFile } from "@codemirror/legacy-modes/mode/dockerfile";
import { go } from "@codemirror/legacy-modes/mode/go";
import { json } from "@codemirror/legacy-modes/mode/javascript";
import { python } from "@codemirror/legacy-modes/mode/python";
import { ruby } from "@codemirror/legacy-modes/mode/ruby";
import { rust } from "@codemirror/legacy-modes/mode/rust";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { html, xml } from "@codemirror/legacy-modes/mode/xml";
import { yaml } from "@codemirror/legacy-modes/mode/yaml";
import { highlightCode, tagHighlighter, tags } from "@lezer/highlight";
import { parser as markdown } from "@lezer/markdown";

export type Token = [text: string, className: string];

const stream = StreamLanguage.define;

const LANGUAGES: [name: RegExp, language: Language][] = [
  [/\.[cm]?ts$/, typescriptLanguage],
  [/\.tsx$/, tsxLanguage],
  [/\.([cm]?js|jsx)$/, jsxLanguage],
  [/\.(jsonc?|ipynb)$/, stream(json)],
  [/\.(md|markdown)$/, new Language(defineLanguageFacet(), markdown)],
  [/\.s?css$/, stream(css)],
  [/\.(html?|vue|svelte)$/, stream(html)],
  [/\.(xml|svg)$/, stream(xml)],
  [/\.pyi?$/, stream(python)],
  [/\.go$/, stream(go)],
  [/\.rs$/, stream(rust)],
  [/\.rb$/, stream(ruby)],
  [/\.[ch]$/, stream(c)],
  [/\.(cc|[ch]pp)$/, stream(cpp)],
  [/\.cs$/, stream(csharp)],
  [/\.java$/, stream(java)],
  [/\.kts?$/, stream(kotlin)],
  [/\.(ba|z)?sh$/, stream(shell)],
  [/\.ya?ml$/, stream(yaml)],
  [/\.toml$/, stream(toml)],
  [/\/dockerfile$/, stream(dockerFile)],
];

/** The page's style sheet has a colour for each, as `--keyword` and as `.keyword`. */
export const TOKEN_TAGS = {
  keyword: [tags.keyword, tags.heading, tags.tagName],
  string: [tags.string, tags.regexp, tags.monospace],
  literal: [tags.number, tags.bool, tags.null, tags.atom, tags.url, tags.attributeName],
  comment: [tags.comment, tags.meta],
  entity: [tags.typeName, tags.className, tags.function(tags.variableName), tags.function(tags.propertyName)],
};

const CLASSES = tagHighlighter(Object.entries(TOKEN_TAGS).map(([name, tag]) => ({ tag, class: name })));

export const languageOf = (path: string): Language | undefined =>
  LANGUAGES.find(([name]) => name.test(path.toLowerCase()))?.[1];

/** Each line's tokens, or undefined for a language that is not known. */
export function highlight(path: string, lines: string[]): Token[][] | undefined {
  const text = lines.join("\n");
  const tree = languageOf(path)?.parser.parse(text);
  if (!tree) return undefined;
  const tokens: Token[][] = [[]];
  highlightCode(
    text,
    tree,
    CLASSES,
    (piece, name) => tokens.at(-1)?.push([piece, name]),
    () => tokens.push([]),
  );
  return tokens;
}
