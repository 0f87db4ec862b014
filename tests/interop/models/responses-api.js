// OpenAI's Responses API, which Codex speaks.

export const isTurn = (request) => Array.isArray(request.input);

export const shown = (request) => [request.instructions, request.input];

/** A call's input is text, because Codex has its model call every tool from a script that it passes to `exec`. */
export function events({ id, call, text }) {
  const item = call
    ? { type: "custom_tool_call", call_id: id, name: call[0], input: call[1] }
    : { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { id, output: [item] } },
  ];
}
