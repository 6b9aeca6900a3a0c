export interface PageSource {
  html: string;
  /** The content security policy's sources for the page's one script and one style sheet. */
  scriptHash: string;
  styleHash: string;
}

/** The build replaces this module: see script/build/page-source.mjs. Unbundled source has no page. */
export const pageSource: PageSource | undefined = undefined;
