import { createAnthropic } from "@ai-sdk/anthropic";
import { createGateway, type LanguageModel } from "ai";

export interface ModelConfig {
  PROVIDER: string;
  MODEL: string;
  API_KEY?: string;
}

export function configuredModel({ PROVIDER, MODEL, API_KEY: apiKey }: ModelConfig): LanguageModel {
  if (!apiKey) throw new Error(`set the API_KEY secret to a key for ${PROVIDER}`);
  if (PROVIDER === "anthropic") return createAnthropic({ apiKey })(MODEL);
  if (PROVIDER === "gateway") return createGateway({ apiKey })(MODEL);
  throw new Error(`PROVIDER is "${PROVIDER}"; set it to "anthropic" or "gateway"`);
}
