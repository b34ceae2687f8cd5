// The frame of the page: signing in, the navigation, and which view a URL shows.
import { get, savedKey, saveKey } from "./api.js";
import { useAction, useLoad } from "./hooks.js";
import { Card, Empty, Failure, Heading, isAdmin, Loaded, Tabs, word } from "./parts/basics.js";
import { current, href, useRoute } from "./router.js";
import { html, render, useEffect, useErrorBoundary, useState } from "./vendor/libraries.js";
import { Agents } from "./views/agents.js";
import { Keys } from "./views/keys.js";
import { Repositories } from "./views/repositories.js";
import { Repository } from "./views/repository.js";
import { Run } from "./views/run.js";
import { Runs } from "./views/runs.js";
import { Usage } from "./views/usage.js";

const SECTIONS = {
  "": "Repositories",
  runs: "Runs",
  agents: "Agents",
  usage: "Usage",
  keys: "Keys",
};

function View({ route, caller }) {
  const [section = "", name] = route.path;
  const [crash, reset] = useErrorBoundary();
  useEffect(() => crash && reset(), [route]);
  if (crash) return html`<${Failure} error=${crash} retry=${reset} />`;
  const views = {
    "": Repositories,
    r: name && Repository,
    runs: name ? Run : Runs,
    agents: Agents,
    usage: Usage,
    keys: Keys,
  };
  const Shown = Object.hasOwn(views, section) && views[section];
  if (!Shown) return html`<${Heading} title="Not found" /><${Empty}>There is no such page.<//>`;
  return html`<${Shown} key=${`${section}/${name}`} ...${{ route, caller, name }} />`;
}

function SignIn() {
  const signIn = useAction(async ({ key }) => {
    await get("caller", {}, key.trim());
    saveKey(key.trim());
  });
  return html`<div class="narrow">
    <${Heading} title="Sign in" />
    <${Card}>
      <form class="stack" onSubmit=${signIn.run}>
        <label>API key or token<input name="key" type="password" required autofocus autocomplete="off" /></label>
        <${Failure} error=${signIn.error} />
        <button class="primary" disabled=${signIn.busy}>Sign in</button>
        <p class="quiet">On your own machine, <code>rootward ui</code> signs you in. The key stays in this browser until you sign out.</p>
      </form>
    <//>
  </div>`;
}

function switchTheme() {
  const root = document.documentElement;
  const now =
    root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.setItem("rootward-theme", (root.dataset.theme = now === "dark" ? "light" : "dark"));
}

function Page() {
  const route = useRoute();
  const [key, setKey] = useState(savedKey);
  useEffect(() => addEventListener("rootward-key", () => setKey(savedKey())), []);
  const caller = useLoad(() => key && get("caller"), [key]);
  const known = key && caller.value;
  const tabs = Object.entries(SECTIONS).filter(
    ([path]) => known && (path !== "keys" || isAdmin(known)),
  );
  return html`
    <button class="skip" onClick=${() => document.querySelector("main").focus()}>Skip to the content</button>
    <header class="top">
      <a class="brand" href="#/"><img src="static/icon.svg" alt="" width="24" height="24" />Rootward</a>
      <${Tabs} label="Sections" selected=${SECTIONS[route.path[0]] ?? SECTIONS[""]}
        tabs=${Object.fromEntries(tabs.map(([path, name]) => [name, href(path)]))} />
      <span class="quiet who">${known && `${known.tenant} · ${word(known.role)}`}</span>
      <button class="plain" onClick=${switchTheme}>Theme</button>
      ${key && html`<button class="plain" onClick=${() => saveKey("")}>Sign out</button>`}
    </header>
    <main tabindex="-1">
      ${
        key
          ? html`<${Loaded} from=${caller} show=${(value) => html`<${View} route=${route} caller=${value} />`} />`
          : html`<${SignIn} />`
      }
    </main>`;
}

// `rootward ui` hands the key over in the fragment, which no server sees. It is kept only if it works.
const { key } = current().query;
if (key) {
  history.replaceState(null, "", href(current().path.join("/")));
  await get("caller", {}, key).then(
    () => saveKey(key),
    () => {},
  );
}
const theme = localStorage.getItem("rootward-theme");
if (theme) document.documentElement.dataset.theme = theme;
addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.focus();
  }
});
render(html`<${Page} />`, document.body);
