// The address holds all of the console's state, so that a link or the back button shows the same thing again.

const filterNames = ["window", "since", "until", "agent", "rule", "outcome", "label", "decision_id", "conversation"];

export function address() {
  const [path, search] = location.hash.slice(1).split(/\?(.*)/);
  const parameters = new URLSearchParams(search);
  const filters = Object.fromEntries(filterNames.map((name) => [name, parameters.get(name)?.trim()]).filter(([, value]) => value));
  return { path: path || "/", filters, after: parameters.get("after"), id: parameters.get("id"), choose: parameters.get("choose") };
}

/** Writes a query string, without the parameters that are empty. */
export function query(parameters) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

/** A link keeps every filter that it doesn't change. */
export const link = (path, changes) => `#${path}${query({ ...address().filters, ...changes })}`;
export const listLink = (changes) => link("/", changes);
export const recordLink = ({ id, outcome }) => link(["fault", "held"].includes(outcome) ? "/fault" : "/intercept", { after: address().after, id });
export const period = (bounds) => ({ window: "", since: "", until: "", ...bounds });
