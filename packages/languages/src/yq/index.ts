import type { Tools } from "../../../process/src/tool.ts";

/** yq's switches take `=true` and `=false`, and its letters take `=` before a value. */
const prepare = (words: string[]): string[] =>
  words.flatMap((word) => {
    if (/^(-r|--unwrapScalar)=false$/.test(word)) return ["--wrapScalar"];
    if (/^(-[eiMNnPr0]|--(exit-status|inplace|no-colors|no-doc|null-input|prettyPrint|unwrapScalar))=/.test(word)) {
      return word.endsWith("=false") ? [] : [word.replace(/=true$/, "")];
    }
    return [word.replace(/^(-[eijMNnPr]*[opIf])=/, "$1")];
  });

const REFUSED = `-C --colors --csv-auto-parse --csv-separator --debug-node-info --header-preprocess -h --lua-globals
--lua-prefix --lua-suffix --lua-unquoted -0 --nul-output --properties-array-brackets --properties-separator
--security-disable-env-ops --security-disable-file-ops --security-enable-system-operator --shell-key-separator -s
--split-exp --split-exp-file --string-interpolation --tsv-auto-parse -v --verbose --xml-keep-namespace --xml-raw-token
--xml-skip-directives --xml-skip-proc-inst --xml-strict-mode --yaml-fix-merge-anchor-to-spec`;

export const YQ_TOOLS: Tools = {
  yq: {
    usage: "[eval | eval-all] [OPTION]... [EXPRESSION] [FILE]...",
    notes: `The language of mikefarah's yq 4. It reads and writes yaml, json, toml, xml, ini, csv and tsv, and writes props.
With -i it also keeps blank lines, indents and line ends. Other formats, and operators such as those for dates, are refused.`,
    options: [
      "-i, --inplace",
      "-o, --output-format=FORMAT",
      "-p, --input-format=FORMAT",
      "-j, --tojson",
      "-I, --indent=COUNT",
      "-c, --yaml-compact-seq-indent",
      "-r, --unwrapScalar",
      "--wrapScalar",
      "-P, --prettyPrint",
      "-n, --null-input",
      "-e, --exit-status",
      "-N, --no-doc",
      "-M, --no-colors",
      "-f, --front-matter=MODE",
      "--expression=EXPRESSION",
      "--from-file=FILE",
      "--xml-attribute-prefix=TEXT",
      "--xml-content-name=KEY",
      "--xml-proc-inst-prefix=TEXT",
      "--xml-directive-name=KEY",
      "-V, --version",
    ],
    refused: REFUSED.split(/\s/),
    prepare,
    foresee: async (call) => (await import("./command.ts")).foresee(call),
    run: async (call) => (await import("./run.ts")).run(call),
  },
};
