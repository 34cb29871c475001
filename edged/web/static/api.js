// The daemon's HTTP API, for the model that the address names.

const TOKEN = "edged-token";

export const chosen = { model: new URLSearchParams(location.search).get("model") };

export class Refusal extends Error {
  constructor({ code, error }) {
    super(error);
    this.code = code;
  }
}

export const hasToken = () => localStorage.getItem(TOKEN) !== null;
// A header takes only these characters, and so does http.token.
export const setToken = (token) => localStorage.setItem(TOKEN, token.replace(/[^ -~]/g, "?"));

async function call(name, query, body) {
  const search = new URLSearchParams({ ...(chosen.model && { model: chosen.model }), ...query });
  const response = await fetch(`api/${name}?${search}`, {
    method: body === undefined ? "GET" : "POST",
    headers: hasToken() ? { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` } : {},
    body,
    // A read that a sleeping phone has cut off would otherwise stall the page for minutes.
    signal: body === undefined ? AbortSignal.timeout(35_000) : null,
  });
  if (!response.ok) throw new Refusal(await response.json());
  return response;
}

const dataOf = async (response) => (await (await response).json()).data;

export const read = (verb, query = {}) => dataOf(call(verb, query));
export const send = (verb, body = {}) => dataOf(call(verb, {}, JSON.stringify(body)));
export const upload = (file, label) => dataOf(call("sample", label ? { label } : {}, file));
export const download = async (name, query) => (await call(name, query)).blob();
