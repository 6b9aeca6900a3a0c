import { defineCommand } from "../command.ts";

export const open = defineCommand("open", "Print a link that signs in to the inspector page", ["dws open"]);
