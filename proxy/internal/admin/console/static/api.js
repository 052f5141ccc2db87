// The token stays in this tab and travels in a header. With no cookie, no other site can act as the operator.
const tokenKey = "backstop-admin-token";

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);
export const forgetToken = () => sessionStorage.removeItem(tokenKey);

export const silence = "The gateway isn't answering.";

/** Paths are relative, so that the console also works under a proxy's prefix. A refusal throws an error with its status. */
export async function request(path, { signal, ...options } = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` } : {};
  const signals = [AbortSignal.timeout(50_000), signal].filter(Boolean);
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.any(signals) }).catch(() => {
    throw new Error(silence);
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  const message = `The gateway answered ${response.status}: ${refusal?.error?.message ?? response.statusText}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const getJSON = async (path, signal) => (await request(path, { signal })).json();
export const recordPath = (id) => `v1/penalties/${encodeURIComponent(id)}`;
