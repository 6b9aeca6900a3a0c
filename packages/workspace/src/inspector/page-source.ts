export interface PageSource {
  html: string;
  /** The content security policy's sources for the page's one script and one style sheet. */
  scriptHash: string;
  styleHash: string;
  /** The scripts that the page loads on first use. A file's name changes with its text. */
  parts: { file: string; hash: string; text: string }[];
}

/** The build replaces this module: see script/build/page-source.mjs. Unbundled source has no page. */
export const pageSource: PageSource | undefined = undefined;
