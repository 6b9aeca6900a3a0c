const IN_URL = /(https?:\/\/)[^\s/?#]*@/gi;
const IN_HEADER = /(authorization: ?(?:basic|bearer|token) )[^\s"']+/gi;

/** Hides the name and password of each URL, and the token of each `Authorization` header. A name alone may be a token. */
export const maskCredentials = (text: string): string => text.replace(IN_URL, "$1***@").replace(IN_HEADER, "$1***");
