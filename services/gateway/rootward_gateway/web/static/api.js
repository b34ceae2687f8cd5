// The public REST API. The key is sent as a header and never as a cookie, so no other origin can act with it.

export const savedKey = () => localStorage.getItem("rootward-key");

export function saveKey(key) {
  if (key) localStorage.setItem("rootward-key", key);
  else localStorage.removeItem("rootward-key");
  dispatchEvent(new Event("rootward-key"));
}

/** `crypto.randomUUID` is missing on plain HTTP. */
export const freshKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const failure = (error) => Object.assign(new Error(error.message), error);
const unreachable = () =>
  failure({ code: "UNAVAILABLE", message: "The server can't be reached; check that it runs." });

async function send(method, path, { query = {}, body, signal, key = savedKey() } = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value]
      .flat()
      .filter(Boolean)
      .map((each) => [name, each]),
  );
  const headers = { authorization: `Bearer ${key}` };
  const url = `v1/${path}?${new URLSearchParams(pairs)}`;
  const reply = await fetch(url, { method, headers, body: JSON.stringify(body), signal }).catch(
    () => {
      throw unreachable();
    },
  );
  if (reply.ok) return reply;
  if (reply.status === 401 && key === savedKey()) saveKey("");
  const said = await reply.json().catch(() => ({}));
  throw said.error ? failure(said.error) : unreachable();
}

export const get = async (path, query, key) => (await send("GET", path, { query, key })).json();
export const post = async (path, body = {}, query) =>
  (await send("POST", path, { body, query })).json();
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
      if (event.startsWith("event: error")) throw failure(data.error);
      yield data;
    }
  }
}

export async function collect(path, query) {
  const all = [];
  for await (const message of messages(path, { query })) all.push(message);
  return all;
}

/** A repository's part of the API, on the line that it was last indexed on. */
export function about(repository) {
  const root = `repositories/${repository.name}`;
  const line = { "scope.line": repository.snapshot?.scope.line };
  return {
    ...repository,
    get: (path, query) => get(`${root}/${path}`, { ...line, ...query }),
    post: (path, body) => post(`${root}/${path}`, body, line),
    collect: (path, query) => collect(`${root}/${path}`, { ...line, ...query }),
  };
}
