/** Writes XML as yq does, which leaves the layout to Go's encoder. */
import { ToolError } from "../../../../process/src/errors.ts";
import { lacks, type Node } from "../node.ts";
import { NOT_IN_XML, type XmlKeys } from "./read-xml.ts";

export interface XmlSettings {
  indent: number;
  xmlKeys: XmlKeys;
  /** The comments of other formats are not always held as yq holds them. */
  fromXml: boolean;
}

const ESCAPES: Record<string, string> = {
  '"': "&#34;",
  "'": "&#39;",
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  "\t": "&#x9;",
  "\r": "&#xD;",
};

function escaped(text: string): string {
  if (NOT_IN_XML.test(text)) throw lacks("a way to write control characters in XML");
  return text.replace(/["'&<>\t\r]/g, (character) => ESCAPES[character] ?? "");
}

class Writer {
  text = "";
  private depth = 0;
  private hasElement = false;
  /** An element that holds no other ends on its own line. */
  private justOpened = false;

  constructor(private readonly settings: XmlSettings) {}

  document(root: Node): void {
    const declaration = `${this.settings.xmlKeys.instruction}xml`;
    for (const [key, value] of root.entries) if (key.value === declaration) this.text += `${this.markup(key, value)}\n`;
    this.comment(root.head, root.line);
    for (const [key, value] of root.entries) {
      if (this.comment(key.head, key.line)) this.text += "\n";
      const markup = this.markup(key, value);
      if (!markup) this.element(key.value, value);
      else if (key.value !== declaration) this.text += `${markup}\n`;
      this.comment(key.foot);
    }
    this.comment(root.foot);
    this.text += "\n";
  }

  /** The processing instruction or the directive that an entry stands for, if it is one. */
  private markup({ value: key }: Node, { value }: Node): string | undefined {
    const { instruction, directive } = this.settings.xmlKeys;
    if (key.startsWith(instruction)) {
      const target = key.slice(instruction.length);
      if (!/^[A-Za-z][\w.-]*$/.test(target) || value.includes("?>") || (target === "xml" && this.depth > 0))
        throw lacks(`a way to write ${key}`);
      return `<?${target}${value && " "}${value}?>`;
    }
    if (key !== directive) return undefined;
    if (/[<>"']/.test(value.replace(/"[^"]*"|'[^']*'/g, ""))) throw lacks("a way to write this directive");
    return `<!${value}>`;
  }

  private comment(...parts: string[]): boolean {
    let text = parts.map((part) => part.replace("#", "")).join("");
    if (!text) return false;
    if (!this.settings.fromXml || text.includes("-->")) throw lacks("a way to carry comments over to XML");
    if (!text.slice(1, -1).includes("\n")) text = text.replace(/^[ \t\n\r\f]*#([^\n]*)\n?/, "$1");
    else {
      text = text.replace(/\n$/, "").replace(/(^|\n) *# ?/g, "$1");
      if (!/^[\n ]/.test(text)) text = ` ${text}`;
    }
    this.text += `<!--${text}${/[\n ]$/.test(text) ? "" : " "}-->`;
    return true;
  }

  private breakLine(): void {
    const { indent } = this.settings;
    if (indent > 0 && this.hasElement) this.text += `\n${" ".repeat(indent * this.depth)}`;
    this.hasElement = true;
  }

  private isAttribute({ value }: Node): boolean {
    const { attribute, content, directive, instruction } = this.settings.xmlKeys;
    return value.startsWith(attribute) && value !== content && value !== directive && !value.startsWith(instruction);
  }

  private attribute([key, value]: [Node, Node]): string {
    if (value.kind !== "scalar")
      throw new ToolError(`cannot use ${value.tag} as attribute, only scalars are supported`);
    const name = key.value.slice(this.settings.xmlKeys.attribute.length);
    return name && ` ${name}="${escaped(value.value).replaceAll("\n", "&#xA;")}"`;
  }

  private element(name: string, node: Node): void {
    if (node.kind === "seq") {
      this.comment(node.head, node.line);
      for (const item of node.content) this.element(name, item);
    } else {
      if (name === "") throw new ToolError("xml: start tag with no name");
      const attributes = node.entries.filter(([key]) => this.isAttribute(key)).map((entry) => this.attribute(entry));
      this.breakLine();
      this.text += `<${name}${attributes.join("")}>`;
      this.depth++;
      this.justOpened = true;
      this.comment(node.head);
      for (const [key, value] of node.entries) this.entry(key, value);
      if (node.kind === "scalar") {
        this.text += escaped(node.value);
        this.comment(node.line);
      }
      this.depth--;
      if (!this.justOpened) this.breakLine();
      this.justOpened = false;
      this.text += `</${name}>`;
    }
    this.comment(node.foot);
  }

  private entry(key: Node, value: Node): void {
    this.comment(key.head, key.line);
    const markup = this.markup(key, value);
    if (markup) this.text += markup;
    else if (key.value === this.settings.xmlKeys.content) {
      if (value.kind !== "scalar") throw lacks("a way to write text that is mixed with elements; yq would drop it");
      this.comment(value.head, value.line);
      this.text += escaped(value.value);
      this.comment(value.foot);
    } else if (!this.isAttribute(key)) this.element(key.value, value);
    this.comment(key.foot);
  }
}

/** The node has no aliases. A scalar gets no line end, as with yq. */
export function writeXml(node: Node, settings: XmlSettings): string {
  if (node.leading) throw lacks("a way to carry comments over to XML");
  if (node.kind === "scalar") return escaped(node.value);
  if (node.kind !== "map") throw new ToolError(`cannot encode ${node.tag} to XML - only maps can be encoded`);
  const writer = new Writer(settings);
  writer.document(node);
  return writer.text;
}
