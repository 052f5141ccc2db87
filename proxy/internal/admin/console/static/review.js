// Marking a false block, and taking it away as a test.
import { recordPath, request } from "./api.js";
import { el } from "./dom.js";
import { isFalseBlock } from "./outcome.js";

/** What the last button to be pressed had to say, and of which record. */
let said = {};

/** type is that of the check that made the record, unless it has left the policy. */
export function review(record, type) {
  const marked = isFalseBlock(record);
  // The second click of a double click does nothing.
  const act = (work) => async ({ detail }) => {
    if (detail > 1) return;
    said = { id: record.id, ...await work().catch((error) => ({ error: error.message })) };
    dispatchEvent(new Event("edited"));
  };
  const label = (value) => act(async () => {
    await request(`${recordPath(record.id)}/label`, { method: "PUT", body: JSON.stringify({ label: value }) });
    document.querySelector(".review button")?.focus();
  });
  const { error, advice } = said.id === record.id ? said : {};
  return el("div.review",
    // This button stays where it is, so that no other comes to lie under the pointer or the focus.
    el("button", { id: marked ? "marked" : "mark", "aria-disabled": marked && "true", click: !marked && label("false_block") },
      marked ? "Marked as a false block" : "This was a false block"),
    marked && el("div.buttons",
      type !== "limit" && downloadButton(record, record.kind && type !== "rule" ? asJudgeCase : asExample, act),
      el("button", { id: "unmark", click: label("") }, "Undo")),
    marked && type === "limit" && el("p.note", "No test runs a limit. Change it under limits in policy.yaml."),
    el("p.note", { role: "status" }, marked && advice),
    el("p.error", { role: "alert" }, error));
}

const asExample = {
  route: "example", extension: "yaml", title: "Download as a test",
  advise: (name, text) => (text.includes("\n# WARNING")
    ? `Under the policy in force, the rule doesn't fire on ${name}, so that test can't show it mended. The file says why.`
    : `Put ${name} in the policy's folder. backstop test fails until the rule is mended.`),
};

const asJudgeCase = {
  route: "case", extension: "jsonl", title: "Download for the judge",
  advise: (name) => `backstop test doesn't run the judge. Run backstop judge --file ${name} with your --judge flags: it counts as wrong while it is flagged.`,
};

// A plain link couldn't carry the token.
const downloadButton = (record, { route, extension, title, advise }, act) =>
  el("button.primary", {
    id: "download",
    click: act(async () => {
      const file = await (await request(`${recordPath(record.id)}/${route}`)).blob();
      const [href, name] = [URL.createObjectURL(file), `${record.rule}_${record.id.slice(-8)}.${extension}`];
      el("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      return { advice: advise(name, await file.text()) };
    }),
  }, title);
