/** Both runtimes have it, but Workers' types leave it out and hide Node's. */
declare namespace URL {
  function canParse(url: string, base?: string): boolean;
}
