// Google's Gemini API, which Gemini CLI speaks.

// The client's side questions, such as whether the model is in a loop, come without tools.
export const isTurn = (request) => request.tools?.length > 0;

export const shown = (request) => [request.systemInstruction, request.contents];

export function events({ call, text }) {
  const part = call ? { functionCall: { name: call[0], args: call[1] } } : { text };
  return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
}
