// A server on loopback that takes the place of a client's model, follows a script and keeps what it is shown.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/**
 * Makes each of `calls` in a turn of its own, and then says `lastWords`.
 *
 * A call is a tool's name and input, or a function that returns them, so that a test can act between two turns.
 * `api` is one of the modules beside this one. It has `isTurn(request)`, which tells the conversation from the
 * client's other requests, `shown(request)`, which picks what the model gets to read, and `events(reply)`.
 */
export async function standInModel(api, calls, lastWords) {
  const turns = [];
  const server = createServer(async (incoming, response) => {
    const request = await json(incoming).catch(() => ({}));
    let call;
    if (api.isTurn(request)) {
      const next = calls[turns.length];
      turns.push(JSON.stringify(api.shown(request)));
      call = typeof next === "function" ? await next() : next;
    }
    response.setHeader("content-type", "text/event-stream");
    for (const event of api.events({ id: `turn_${turns.length}`, model: request.model, call, text: lastWords })) {
      const heading = event.type ? `event: ${event.type}\n` : "";
      response.write(`${heading}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { turns, url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
