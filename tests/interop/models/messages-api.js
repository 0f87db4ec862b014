// Anthropic's Messages API, which Claude Code speaks, and Copilot CLI when it is told to.

// The clients also ask for titles and the like, which come without tools.
export const isTurn = (request) => request.stream && request.tools?.length > 0;

export const shown = (request) => [request.system, request.messages];

export function events({ id, model, call, text }) {
  const usage = { input_tokens: 0, output_tokens: 0 };
  const block = call ? { type: "tool_use", id, name: call[0], input: {} } : { type: "text", text: "" };
  const delta = call
    ? { type: "input_json_delta", partial_json: JSON.stringify(call[1]) }
    : { type: "text_delta", text };
  return [
    { type: "message_start", message: { id, type: "message", role: "assistant", model, content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}
