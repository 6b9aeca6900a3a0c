/** Supplied by script/build/programs.mjs. */
declare module "virtual:wasm/*" {
  const compiled: WebAssembly.Module;
  export default compiled;
}

/** The bundle of ../node/guest/main.ts. */
declare module "virtual:node-guest" {
  const source: string;
  export default source;
}
