/** A failure that the user can put right. It is shown as one line, with no stack trace. */
export class StartError extends Error {}
