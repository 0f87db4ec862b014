// A server on loopback that takes the place of Claude Code's model, and keeps what it is shown.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Makes each of `calls`, a tool's name and input, in a turn of its own, and then says `lastWords`. */
export async function standInModel(calls, lastWords) {
  const turns = [];
  const server = createServer(async (request, response) => {
    const asked = await json(request).catch(() => ({}));
    // The client also asks for titles and the like, which come without tools.
    const isTurn = asked.stream && asked.tools?.length > 0;
    const call = isTurn ? calls[turns.length] : undefined;
    if (isTurn) {
      turns.push(JSON.stringify([asked.system, asked.messages]));
    }
    response.setHeader("content-type", "text/event-stream");
    const send = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    const [id, usage] = [`turn_${turns.length}`, { input_tokens: 0, output_tokens: 0 }];
    send("message_start", { message: { id, type: "message", role: "assistant", model: asked.model, content: [], usage } });
    if (call) {
      send("content_block_start", { index: 0, content_block: { type: "tool_use", id, name: call[0], input: {} } });
      send("content_block_delta", { index: 0, delta: { type: "input_json_delta", partial_json: JSON.stringify(call[1]) } });
    } else {
      send("content_block_start", { index: 0, content_block: { type: "text", text: "" } });
      send("content_block_delta", { index: 0, delta: { type: "text_delta", text: lastWords } });
    }
    send("content_block_stop", { index: 0 });
    send("message_delta", { delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage });
    send("message_stop");
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { turns, url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
