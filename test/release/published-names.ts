/** Lists what a built package gives its users, so that two versions can be compared. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import ts from "typescript";
import { root } from "../../script/build/root.mjs";

/** Entry point to the paths of its files. */
function entriesOf(checkout: string): [string, { types: string; code: string }][] {
  const { exports } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
  return Object.entries<{ types: string; default: string }>(exports)
    .filter(([entry]) => entry !== "./package.json")
    .map(([entry, files]) => [entry, { types: join(checkout, files.types), code: join(checkout, files.default) }]);
}

/** Such as "./node Workspace". The bundles are parsed, since most of them load only on workerd. */
export async function valueNames(checkout: string): Promise<string[]> {
  const names: string[] = [];
  for (const [entry, { code }] of entriesOf(checkout)) {
    const { metafile } = await build({ entryPoints: [code], format: "esm", write: false, metafile: true });
    names.push(...Object.values(metafile.outputs).flatMap(({ exports }) => exports.map((name) => `${entry} ${name}`)));
  }
  return names;
}

/** Such as "./node type Workspace", and for each public member of a type "./node type Workspace.fs". */
export function declaredNames(checkout: string): string[] {
  const entries = entriesOf(checkout);
  const program = ts.createProgram(
    entries.map(([, { types }]) => types),
    {
      strict: true,
      module: ts.ModuleKind.NodeNext,
      lib: ["lib.esnext.d.ts"],
      types: ["node", "@cloudflare/workers-types"],
      typeRoots: [join(root, "node_modules"), join(root, "node_modules/@types")],
    },
  );
  const checker = program.getTypeChecker();
  const isPublic = ({ name, valueDeclaration }: ts.Symbol) =>
    !/^(#|__@)/.test(name) &&
    !(
      valueDeclaration &&
      ts.getCombinedModifierFlags(valueDeclaration) & ts.ModifierFlags.NonPublicAccessibilityModifier
    );

  return entries.flatMap(([entry, { types }]) => {
    const file = program.getSourceFile(types);
    const module = file && checker.getSymbolAtLocation(file);
    if (!module) throw new Error(`${types} declares no module`);
    return checker.getExportsOfModule(module).flatMap((exported) => {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const names = symbol.flags & ts.SymbolFlags.Value ? [`${entry} value ${exported.name}`] : [];
      if (!(symbol.flags & ts.SymbolFlags.Type)) return names;
      const type = `${entry} type ${exported.name}`;
      const members = checker.getDeclaredTypeOfSymbol(symbol).getProperties().filter(isPublic);
      return [...names, type, ...members.map(({ name }) => `${type}.${name}`)];
    });
  });
}
