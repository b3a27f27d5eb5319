import { MockLanguageModelV3 } from "ai/test";

const usage = { inputTokens: { total: 0 }, outputTokens: { total: 0 } };

/** Makes one `[tool, input]` call in each step, then says as JSON what the tools told it. */
export function scriptedModel(calls) {
  const reply = (part, unified) => ({ content: [part], finishReason: { unified }, usage, warnings: [] });
  return new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => {
      const results = prompt.filter(({ role }) => role === "tool").flatMap(({ content }) => content);
      if (results.length === calls.length) {
        const text = JSON.stringify(results.map(({ output }) => output.value));
        return reply({ type: "text", text }, "stop");
      }
      const [toolName, input] = calls[results.length];
      const toolCallId = `call-${results.length}`;
      return reply({ type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) }, "tool-calls");
    },
  });
}
