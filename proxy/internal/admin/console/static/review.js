// Marking a false block, and taking it away as a test.
import { recordPath, request } from "./api.js";
import { el } from "./dom.js";
import { button, failure, remark } from "./edit.js";
import { isFalseBlock } from "./outcome.js";

/** type is that of the check that made the record, unless it has left the policy. */
export function review(record, type) {
  const marked = isFalseBlock(record);
  const label = (value) => async () => {
    await request(`${recordPath(record.id)}/label`, { method: "PUT", body: JSON.stringify({ label: value }) });
    document.querySelector(".review button")?.focus();
  };
  return el("div.review",
    // This button stays where it is, so that no other comes to lie under the pointer or the focus.
    marked
      ? el("button", { id: "marked", "aria-disabled": "true" }, "Marked as a false block")
      : button("button", record.id, "This was a false block", label("false_block"), { id: "mark" }),
    marked && el("div.buttons",
      type !== "limit" && downloadButton(record, record.kind && type !== "rule" ? asJudgeCase : asExample),
      button("button", record.id, "Undo", label(""), { id: "unmark" })),
    marked && type === "limit" && el("p.note", "No test runs a limit. Change it under limits in policy.yaml."),
    el("p.note", { role: "status" }, marked && remark(record.id)),
    failure(record.id));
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
const downloadButton = (record, { route, extension, title, advise }) =>
  button("button.primary", record.id, title, async () => {
    const file = await (await request(`${recordPath(record.id)}/${route}`)).blob();
    const [href, name] = [URL.createObjectURL(file), `${record.rule}_${record.id.slice(-8)}.${extension}`];
    el("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return advise(name, await file.text());
  }, { id: "download" });
