// The token stays in this tab and travels in a header. With no cookie, no other site can act as the operator.
const tokenKey = "backstop-admin-token";

export class Unauthorized extends Error {}

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);

/** Paths are relative, so that the console also works under a proxy's prefix. */
export async function request(path, options = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` } : {};
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(50_000) }).catch(() => {
    throw new Error("The gateway isn't answering.");
  });
  if (response.status === 401) throw new Unauthorized("The gateway didn't accept the token.");
  if (!response.ok) {
    const refusal = await response.json().catch(() => null);
    throw new Error(`The gateway answered ${response.status}: ${refusal?.error?.message ?? response.statusText}`);
  }
  return response;
}

export const getJSON = async (path) => (await request(path)).json();
export const recordPath = (id) => `v1/penalties/${encodeURIComponent(id)}`;
