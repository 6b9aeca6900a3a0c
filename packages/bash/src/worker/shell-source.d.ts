/** Supplied by script/build/shell-source.mjs. */
declare module "virtual:shell-source" {
  const shell: { source: string; digest: string };
  export default shell;
}
