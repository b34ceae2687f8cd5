// The public REST API. The key is sent as a header and never as a cookie, so no other origin can act with it.

export const savedKey = () => localStorage.getItem("rootward-key");

const announce = (reason = "") =>
  dispatchEvent(new CustomEvent("rootward-key", { detail: { reason } }));

/** Without a key, it signs out, and `reason` says why if the user did not ask for it. */
export function saveKey(key, reason) {
  if (key) localStorage.setItem("rootward-key", key);
  else localStorage.removeItem("rootward-key");
  announce(reason);
}

addEventListener("storage", ({ key }) => {
  if (key === "rootward-key" || key === null)
    announce(savedKey() ? "" : "You were signed out in another tab.");
});

/** `crypto.randomUUID` is missing on plain HTTP. */
export const freshKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const failure = (error) => Object.assign(new Error(error.message), error);
const unreachable = () =>
  failure({ code: "UNAVAILABLE", message: "The server can't be reached; check that it runs." });

/** The server's error, which signs out if it is about the key in use. */
function refusal(error, key) {
  if (error.code === "UNAUTHENTICATED" && key && key === savedKey()) saveKey("", error.message);
  return failure(error);
}

async function send(
  method,
  path,
  { query = {}, body, signal, key = savedKey(), root = "v1" } = {},
) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value]
      .flat()
      .filter(Boolean)
      .map((each) => [name, each]),
  );
  if (/[^ -~]/.test(key ?? "")) {
    const message = "The key holds odd characters; copy it again.";
    throw refusal({ code: "UNAUTHENTICATED", message }, key);
  }
  const headers = key ? { authorization: `Bearer ${key}` } : {};
  const url = `${root}/${path}?${new URLSearchParams(pairs)}`;
  const reply = await fetch(url, { method, headers, body: JSON.stringify(body), signal }).catch(
    () => {
      throw unreachable();
    },
  );
  if (reply.ok) return reply;
  const said = await reply.json().catch(() => ({}));
  throw said.error ? refusal(said.error, key) : unreachable();
}

/** A route under `/auth`. With a `body` it is a POST. */
export const auth = async (path, body, key = "") =>
  (await send(body ? "POST" : "GET", path, { body, key, root: "auth" })).json();
export const get = async (path, query, key) => (await send("GET", path, { query, key })).json();
export const post = async (path, body = {}, query) =>
  (await send("POST", path, { body, query })).json();
export const put = async (path, body = {}, query) =>
  (await send("PUT", path, { body, query })).json();
export const remove = async (path) => (await send("DELETE", path)).json();

/** Every page of a list: the first reply, with all the items in `field`. */
export async function getAll(path, field, query) {
  const whole = await get(path, { ...query, page_size: 200 });
  for (let token = whole.next_page_token; token;) {
    const page = await get(path, { ...query, page_size: 200, page_token: token });
    whole[field].push(...page[field]);
    token = page.next_page_token;
  }
  return whole;
}

/** A stream's messages. With a `body` it is a POST. */
export async function* messages(path, options = {}) {
  const key = savedKey();
  const reply = await send(options.body ? "POST" : "GET", path, options);
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = ""; ;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw unreachable();
    const events = (pending + value).split("\n\n");
    pending = events.pop();
    for (const event of events.filter((each) => !each.startsWith(":"))) {
      const data = JSON.parse(event.slice(event.indexOf("data: ") + 6));
      if (event.startsWith("event: end")) return;
      if (event.startsWith("event: error")) throw refusal(data.error, key);
      yield data;
    }
  }
}

export async function collect(path, query) {
  const all = [];
  for await (const message of messages(path, { query })) all.push(message);
  return all;
}

/**
 * A repository's part of the API, on the line of its snapshot. If `pinned`, on that very snapshot,
 * so that a file and its links, or the pages of a list, can't be of two.
 */
export function about(repository, pinned = false) {
  const root = `repositories/${repository.name}`;
  const { line, snapshot } = repository.snapshot?.scope ?? {};
  const scope = { "scope.line": line, "scope.snapshot": pinned && snapshot };
  return {
    ...repository,
    get: (path, query) => get(`${root}/${path}`, { ...scope, ...query }),
    post: (path, body) => post(`${root}/${path}`, body, scope),
    collect: (path, query) => collect(`${root}/${path}`, { ...scope, ...query }),
  };
}
