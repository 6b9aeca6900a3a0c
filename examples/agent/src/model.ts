import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createGateway, type LanguageModel } from "ai";
import { EffectError } from "durable-workspace/loop";

export interface ModelConfig {
  PROVIDER: string;
  MODEL: string;
  API_KEY?: string;
}

const wrongSetting = (advice: string) => new EffectError(advice, { retry: false });

export function configuredModel({ PROVIDER, MODEL, API_KEY: apiKey }: ModelConfig): LanguageModel {
  if (/^https?:\/\//.test(PROVIDER)) {
    return createOpenAICompatible({ name: "endpoint", baseURL: PROVIDER, apiKey, includeUsage: true })(MODEL);
  }
  if (!apiKey) throw wrongSetting(`set the API_KEY secret to a key for ${PROVIDER}`);
  if (PROVIDER === "anthropic") return createAnthropic({ apiKey })(MODEL);
  if (PROVIDER === "gateway") return createGateway({ apiKey })(MODEL);
  throw wrongSetting(`PROVIDER is "${PROVIDER}"; set it to "anthropic", "gateway" or a URL`);
}
