import { expect, test } from "vitest";
import { BUILTINS } from "../../interpreter/src/index.ts";
import { PROGRAMS } from "../src/shell/programs.ts";

const cell = (text) => text.replaceAll("|", "\\|").replaceAll("\n", " ");
const code = (words) => words.map((word) => `\`${word}\``).join(" ");
const firstSpelling = (option) => /^[^,=[ ]+/.exec(option)[0];

function page() {
  const tools = [...PROGRAMS].map(([name, { options, notes = "" }]) => {
    return `| \`${name}\` | ${cell(code(options.map(firstSpelling)))} | ${cell(notes)} |`;
  });
  const builtins = (wanted) => code([...BUILTINS].flatMap(([name, builtin]) => (wanted(builtin) ? [name] : [])).sort());
  return `# The worker shell's commands

These are the commands of [the worker backend](worker-backend.md), with the options that each does exactly. The real
tool's other options are refused by name. \`NAME --help\` gives the long spellings too.

This page is made from the tools' declarations. \`npm test -- packages/bash/test/manual.test.ts --update\` writes it again.

## Programs

| command | options | notes |
| --- | --- | --- |
${tools.join("\n")}

## Builtins

${builtins(({ refused }) => refused !== true)}

Refused: ${builtins(({ refused }) => refused === true)}
`;
}

test("the manual's table of commands is what the tools declare", async () => {
  await expect(page()).toMatchFileSnapshot("../../../docs/reference/shell-commands.md");
});

test("no option is declared twice, or both done and refused", () => {
  for (const [name, { options, refused = [] }] of PROGRAMS) {
    const spellings = [...options, ...refused].flatMap((option) => option.split(", ").map(firstSpelling));
    const repeated = spellings.filter((spelling, i) => spellings.indexOf(spelling) !== i);
    expect(repeated, name).toEqual([]);
  }
});
