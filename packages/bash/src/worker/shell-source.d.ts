/** Supplied by script/build/shell-source.mjs. */
declare module "virtual:shell-source" {
  const shell: {
    /** ES modules by name. The main one is shell.js. */
    scripts: Record<string, string>;
    /** WebAssembly by name, deflated and in base64. As text it needs no rule in wrangler, and nobody compiles it early. */
    wasm: Record<string, string>;
    digest: string;
  };
  export default shell;
}
