/** The build bundles the style sheets that the page imports. A part gets its own as text. */
declare module "*.css" {
  const text: string;
  export default text;
}
