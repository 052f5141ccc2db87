// One tool's profile on the Policy page. The operator's corrections are kept in the address, and the gateway writes them into the YAML.
import { link } from "./address.js";
import { badge, el, facts, note } from "./dom.js";
import { plural } from "./format.js";

const sources = { policy: "set in policy.yaml", pack: "from a bundled pack", model: "learnt by the model", convention: "guessed from its name and schema" };

export function drawTool(tool, { policy, choose }) {
  const { settings = [] } = policy.profiles.find(({ name }) => name === tool.name) ?? {};
  const [role, ...results] = tool.questions;
  const chosen = choose?.split(",") ?? [];
  const ask = ({ choices }, label) => {
    const others = chosen.filter((id) => !choices.some((choice) => choice.id === id));
    const change = ({ target }) => location.replace(link("/policy", { choose: [...others, target.value].filter(Boolean).join() }));
    return el("select", { "aria-label": label, change },
      [{ id: "", label }, ...choices].map(({ id, label }) => el("option", { value: id, selected: chosen.includes(id) && "" }, label)));
  };
  return el("details.profile", { "data-key": [tool.agent, tool.name].filter(Boolean).join("/"), open: results.length > 0 && "" },
    el("summary",
      el("code.name", tool.name),
      el("span.outcome", badge(tool.role || "none")),
      el("span.about", [tool.agent && `for ${tool.agent}`, sources[tool.source]].filter(Boolean).join(", "), " ", results.length > 0 && badge(plural(results.length, "unreadable result"), "warn"))),
    el("div.body",
      results.map((result) => el("div.sample", el("pre", result.sample),
        result.choices.length ? ask(result, "What does this result mean?") : note("None of its values can be shown. Write ", el("code", tool.setting_to_add), " by hand."))),
      facts([
        ["Guarded by", tool.guarded_by.join(", ") || "nothing"],
        ["The customer reads", tool.says.join(", ")],
        ...settings.filter(({ key, source }) => key !== "role" && source !== "convention").map(({ key, value, source }) => [key, [el("code", value), " ", note(sources[source])]]),
      ]),
      el("div.role", ask(role, "Set its role"))));
}
