// Calls to the server. The token lives in this tab alone, and never in a cookie or an address.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const keepToken = (token) => sessionStorage.setItem("token", token.trim());
export const hasToken = () => sessionStorage.getItem("token") !== null;
export const forgetToken = () => sessionStorage.removeItem("token");

async function call(method, path, body, bearer = sessionStorage.getItem("token")) {
  const headers = { authorization: `Bearer ${bearer}` };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) });
  const reply = await response.json();
  if (!response.ok) throw new Refusal(response.status, reply.error);
  return reply;
}

export const get = (path) => call("GET", path);
export const post = (path, body) => call("POST", path, body);

/** Spends the ticket that `sluice open` put in the address, if there is one. */
export async function redeemTicket() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (!ticket) return;
  history.replaceState(null, "", "#flows");
  keepToken((await call("POST", "/v1/login", {}, ticket)).token);
}
