import { hasToken, setToken } from "./api.js";
import { el } from "./dom.js";

export function signInForm(signedIn) {
  const input = el("input", { id: "token", type: "password", required: "", pattern: "\\s*[!-~]+\\s*", autocomplete: "current-password" });
  const submit = (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    signedIn();
  };
  return el("form.card.sign-in", { submit },
    el("h1", "Sign in"),
    el("label", { for: "token" }, "The gateway's ", el("code", "BACKSTOP_ADMIN_TOKEN")),
    input,
    hasToken() && el("p.error", { role: "alert" }, "The gateway didn't accept that token."),
    el("button.primary", "Open the console"));
}
