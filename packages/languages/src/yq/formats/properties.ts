import { lacks, type Node } from "../node.ts";

export function writeProperties(node: Node, path = ""): string {
  if (node.head || node.line || node.leading || node.key?.head || node.key?.line) throw lacks("comments in properties");
  if (node.kind !== "scalar")
    return node.values.map((value) => writeProperties(value, `${path}${path && "."}${value.key?.value}`)).join("");
  if (path === "") return `${node.value}\n`;
  if (/[ :=\\\n]/.test(path) || /^ |[\r\f]|\$\{/.test(node.value))
    throw lacks(`the escapes that the property ${path} needs`);
  return `${path} = ${node.value.replaceAll("\\", "\\\\").replaceAll("\n", "\\n").replaceAll("\t", "\\t")}\n`;
}
