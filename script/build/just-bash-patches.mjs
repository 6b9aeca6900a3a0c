/**
 * Small changes to just-bash while it is bundled. It ships minified, so each is a pattern, and one that no
 * longer matches fails the build. packages/workspace/test/worker-shell.test.ts covers what they are for.
 */
import { readFile } from "node:fs/promises";
import { fileURLToPath, URL } from "node:url";

const FILES = /[\\/]just-bash[\\/]dist[\\/]bundle[\\/].*\.js$/;
const SHELL = new URL("../../packages/bash/src/shell/", import.meta.url);
/** Our modules, by the names that patches call them. */
const MODULES = { __text: "../../../process/src/text.ts", __sed: "sed-replacement.ts", __pattern: "pattern-error.ts" };
/** The files of sed, of awk, and of the evaluator that jq and yq share. */
const PATTERN_TOOLS = /name:"(sed|awk)",async execute|case"gsub":\{if\(typeof/;

/** @type {Record<string, [pattern: RegExp, replacement: string, onlyIn?: RegExp]>} */
const PATCHES = {
  "hand each interpreter to the supervisor": [
    /constructor\((\w+),(\w+)\)\{this\.ctx=\{state:\2,/g,
    "constructor($1,$2){$1.fs.onInterpreter(this);this.ctx={state:$2,",
  ],
  "decode without losing bytes": [/new TextDecoder\("utf-8",\{fatal:!0\}\)/g, "({decode:__text.decodeText})"],
  "encode without losing bytes": [/(decodeText\}\),\w+=)new TextEncoder/g, "$1{encode:__text.encodeText}"],
  "$'\\xff' and printf's %b mean a byte": [
    /(function \w+\((\w+)\)\{)(let \w+="",\w+=0;for\(;\w+<\2\.length;\)\{let \w+=\2\[\w+\];if\(\w+<128\))/g,
    "$1return __text.decodeText(Uint8Array.from($2));$3",
  ],
  "echo -e '\\xff' means a byte": [
    /(let (\w+)=parseInt\(\w+,(?:8\)%256|16\));\w+\+=)String\.fromCharCode\(\2\)(?=(,\w+=\w+\}break\}case"u"|\}\w+=\w+;break\}case"x"))/g,
    "$1__text.decodeText(Uint8Array.of($2))",
  ],
  "printf '\\377' means a byte": [
    /String\.fromCharCode\((parseInt\(\w+,8\))\)(?=,\w+=\w+;break\}case"x":\{let \w+=\[\])/g,
    "__text.decodeText(Uint8Array.of($1))",
  ],
  "make byte strings at once, not as a rope of single bytes": [
    /(\w+)="";for\(let (\w+)=0;\2<(\w+)\.length;\2\+\+\)\1\+=String\.fromCharCode\(\3\[\2\]\);return \1\}(?=var \w+=""|async function)/g,
    "$1=__text.toLatin1($3);return $1}",
  ],
  "measure text natively": [
    /(function \w+\((\w+)\)\{)(let \w+=0;for\(let \w+=0;\w+<\2\.length;\w+\+\+\)\{let (\w+)=\2\.charCodeAt\(\w+\);if\(\4<=127\)\w+\+\+;else if\(\4<=2047\))/g,
    "$1if($2.length>256)return __text.byteLength($2);$3",
  ],
  "do not guess that finished text is still encoded": [
    /(\w+)\.stdout=(\w+)\(\1\.stdout\),\1\.stderr=\2\(\1\.stderr\),/g,
    "",
  ],
  "do not deep-copy every answer of the file system, which the host revokes by itself": [
    /fs:(\w+)\(\w+\((\w+)\.fs\)\),env:/g,
    "fs:$1($2.fs),env:",
  ],
  "awk appends, and does not rewrite the file": [
    /(writeFile:(\w+)\.fs\.writeFile\.bind\(\2\.fs\),appendFile:)async.*?\}\},resolvePath:/g,
    "$1$2.fs.appendFile.bind($2.fs),resolvePath:",
  ],
  "awk -v sets FS, OFS and ORS too": [
    /(\w+)\.FS=\w+,\1\.vars=Object\.assign\(Object\.create\(null\),(\w+)\),(?=\1\.ARGC)/g,
    "$&Object.keys($2).forEach(__name=>__setVariable($1,__name,$2[__name])),",
  ],
  "name awk's assignment for the patch above": [
    /function (\w+)\(\w+,(\w+),\w+\)\{switch\(\2\)\{case"FS":\w+\(/g,
    "var __setVariable=$1;$&",
  ],
  "sed's \\< and \\> are the edges of a word": [
    /(function \w+\((\w+)\)\{)(let \w+="",\w+=!1;for\(let (\w+)=0;\4<\2\.length;\4\+\+\)\2\[\4\]==="\["&&)/g,
    "$1$2=__pattern.fromSed($2);$3",
  ],
  "sed's addresses remember -E": [
    /return this\.advance\(\),\{pattern:(?=\w+\.pattern\|\|\w+\.value\})/g,
    "return this.advance(),{extended:this.extendedRegex,pattern:",
  ],
  "sed's addresses obey -E": [
    /("pattern"in (\w+)\)try\{let (\w+)=\2\.pattern;[^;]+;let \w+=\w+\()(?=\w+\(\3\)\))/g,
    "$1$2.extended?$3:",
  ],
  "a bare brace is a plain character in sed's basic patterns": [
    /(\w+\[\w+\])==="\+"\|\|\1==="\?"\|\|\1==="\|"\|\|\1==="\("\|\|\1==="\)"/g,
    '$&||$1==="{"||$1==="}"',
    PATTERN_TOOLS,
  ],
  "say why a pattern does not compile": [
    /new SyntaxError\(`Invalid regular expression: \/\$\{(\w+)\}\/: \$\{(\w+)\}\$\{\w+\}`\)/g,
    "new __pattern.PatternError(__pattern.faultOf($1,$2))",
  ],
  "name each error for the patch below, but where awk falls back on a plain FS": [
    /\}catch\{(?!\w+\.fieldSep=|return \w+\(\w+\(\w+\)\)\})/g,
    "}catch(__error){",
    PATTERN_TOOLS,
  ],
  "a pattern that does not compile ends its tool": [
    /\}catch\((\w+)\)\{/g,
    "$&__pattern.letThrough($1);",
    PATTERN_TOOLS,
  ],
  "sed's replacements change case": [
    /(function \w+\(((\w+),\w+,\w+)\)\{)(let \w+="",\w+=0;for\(;\w+<\3\.length;\)\{if\(\3\[\w+\]==="\\\\"&&\w+\+1<\3\.length\)\{let (\w+)=\3\[\w+\+1\];if\(\5==="&"\))/g,
    "$1return __sed.expand($2);$4",
  ],
  "yq loads, though workerd cannot require the process": [/(?<==)[\w$]+\("process"\)/g, "({env:{},emitWarning(){}})"],
  "sort -f folds to upper case": [
    /(\w+)=\1\.toLowerCase\(\),(\w+)=\2\.toLowerCase\(\)(?=\),\w+\.monthSort)/g,
    "$1=$1.toUpperCase(),$2=$2.toUpperCase()",
  ],
  "sort orders as LANG=C.UTF-8 does": [
    /(?<=return \w+-\w+\}return |if\(!\w+\)\{let \w+=)(\w+)\.localeCompare\((\w+)\)(?=\}function|;return \w+\?-)/g,
    "__text.compare($1,$2)",
  ],
  "uniq -c pads as GNU's does": [
    /(?<head>\+=`\$\{String\(\w+\)\.padStart\()4(?<tail>\)\} \$\{\w+\}\n`:)/g,
    "$<head>7$<tail>",
  ],
  "tar stores a symlink as a symlink": [
    /\.fs\.stat(\(\w+\);if\(\w+\(\w+\)\)return\{entries:\w+,errors:\["tar: )/g,
    ".fs.lstat$1",
  ],
  "tar restores modes and times": [
    /\w+\.preserve&&(\w+)\.mode\)try\{await (\w+)\.fs\.chmod\((\w+),\1\.mode\)/g,
    "$1.mode)try{await $2.fs.chmod($3,$1.mode);if($1.mtime)await $2.fs.utimes($3,$1.mtime,$1.mtime)",
  ],
  "tar -O keeps bytes": [/\+=new TextDecoder\(\)\.decode\((\w+\.content)\)/g, "+=__text.decodeText($1)"],
};

/**
 * Every bundle that holds the shell's runner needs this plugin.
 * @returns {import("esbuild").Plugin}
 */
export function justBashPatches() {
  return {
    name: "just-bash-patches",
    setup(plugin) {
      /** @type {Set<string> | undefined} */
      let unused;
      plugin.onLoad({ filter: FILES }, async ({ path }) => {
        unused ??= new Set(Object.keys(PATCHES));
        let contents = await readFile(path, "utf8");
        for (const [purpose, [pattern, replacement, onlyIn]] of Object.entries(PATCHES)) {
          if (onlyIn && !onlyIn.test(contents)) continue;
          const patched = contents.replace(pattern, replacement);
          if (patched !== contents) unused.delete(purpose);
          contents = patched;
        }
        const imports = Object.entries(MODULES)
          .filter(([name]) => contents.includes(`${name}.`))
          .map(([name, file]) => `import * as ${name} from ${JSON.stringify(fileURLToPath(new URL(file, SHELL)))};`);
        return { contents: imports.join("") + contents };
      });
      plugin.onEnd(() => ({
        errors: [...(unused ?? [])].map((purpose) => ({ text: `this just-bash does not fit the patch "${purpose}"` })),
      }));
    },
  };
}
