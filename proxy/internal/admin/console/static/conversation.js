// Messages, as the customer, the agent and its tools wrote them.
import { badge, el, empty, note } from "./dom.js";

const attachments = { image: "An image", audio: "Audio", file: "A file" };
const attachment = (kind) => badge(`${attachments[kind]}, which isn't kept`);

/** quoted is marked wherever the message holds it. */
export function content(message, quoted, otherwise = "No text") {
  const [calls, attached] = [message.tool_calls ?? [], message.attachments ?? []];
  if (!message.content && !calls.length && !attached.length) return empty(otherwise);
  return [
    message.content && el("p.text", marked(message.content, quoted)),
    attached.map(attachment),
    // Arguments are shown as written: parsing them would hide a repeated key, and round a long number.
    calls.map((call) => el("pre", el("b", call.function.name), " ", marked(call.function.arguments, quoted, wrappable))),
  ];
}

function marked(text, quoted, plain = (part) => part) {
  const at = quoted ? text.indexOf(quoted) : -1;
  return at < 0 ? plain(text) : [plain(text.slice(0, at)), el("mark", quoted), plain(text.slice(at + quoted.length))];
}

/** Lets compact JSON wrap between its members. A long text is left whole, to spare the page thousands of nodes. */
const wrappable = (text) => (text.length > 4000 ? text : text.split(/(?<=,)(?=")/).map((part) => [part, el("wbr")]));

export function thread(context, evidence) {
  const names = new Map();
  return context.map((message) => {
    for (const call of message.tool_calls ?? []) names.set(call.id, call.function.name);
    switch (message.role) {
      case "user":
        // The first release didn't note attachments.
        return el("div.turn.customer", note("Customer"), content(message, evidence, "Something other than text, such as an image"));
      case "assistant":
        return el("div.turn.assistant", note("Agent"), content(message, evidence));
      case "tool":
        return el("div.turn.tool", note(message.is_error ? "Error from " : "Result of ", message.name || names.get(message.tool_call_id) || "a tool"),
          (message.content || !message.attachments) && el("pre", marked(message.content || "No text", evidence, wrappable)),
          message.attachments?.map(attachment));
      default:
        return el("details.turn", el("summary", "Instructions to the model"), content(message, evidence));
    }
  });
}
