// The graph, a level at a time: services; or clusters, their files, their definitions and then neighbours.
import { clusterLevel, serviceLevel, symbolLevel } from "../graph/levels.js";
import { KindSwatch, Legend, Picture } from "../graph/picture.js";
import { counted, Empty, Loaded, Tabs } from "../parts/basics.js";
import { linksFrom, versionOf } from "../parts/links.js";
import { More, Notes, useCurrent } from "../parts/paging.js";
import { confidenceOf } from "../reading/names.js";
import { href } from "../router.js";
import { html, useState } from "../vendor/libraries.js";

const FIRST_NODES = 40;
const MOST_NODES = 10_000;

/** Each line at which a service calls another, or is called. */
function Calls({ level, service, toCode }) {
  const labelOf = (id) => level.nodes.find((node) => node.id === id)?.label ?? id;
  const site = (
    each,
  ) => html`<li><a class="row" href=${toCode({ path: each.path, line: each.line })}>
    <span><b class="mono">${each.endpoint.split("::")[1]}</b> ${confidenceOf(each) === "inferred" && html`<span class="kind">inferred</span>`}</span>
    <span class="quiet mono">${each.path}:${each.line}</span>
  </a></li>`;
  const group = ({ source, target, kind, total, sites }) => html`
    <h3 class="group">${labelOf(source)} → ${labelOf(target)} <span class="quiet">${kind}, ${counted(total, "call")}</span></h3>
    <ul class="rows">${sites.map(site)}</ul>
    <${More} of=${{ value: { items: sites, total } }} />`;
  const own = level.edges.filter((edge) => edge.source === service || edge.target === service);
  const code = service.includes("::") ? { symbol: service } : { path: service };
  return html`<p class="more"><a href=${toCode(code)}>Read the code of ${labelOf(service)}</a></p>
    ${own.length ? own.map(group) : html`<${Empty}>No call to or from it was found.<//>`}`;
}

function Trail({ query: { cluster = "", symbol, service, view }, to, toCode }) {
  if (view)
    return html`<a href=${to({ view })}>All services</a> / <span class="mono">${service}</span>`;
  const steps = /^[\d.]+$/.test(cluster)
    ? cluster.split(".").map((_, at, all) => all.slice(0, at + 1).join("."))
    : [];
  const leaf = symbol ?? (steps.length ? "" : cluster);
  return html`<a href=${to({})}>All clusters</a>
    ${steps.map((step) => html` / <a href=${to({ cluster: step })}>Cluster ${step}</a>`)}
    ${leaf && html` / <span class="mono">${leaf}</span> <a class="aside" href=${toCode({ symbol: leaf })}>Read the code</a>`}
    ${leaf && !symbol && html` <a class="aside" href=${to({ symbol: leaf })}>Its neighbours</a>`}`;
}

export function Graph({ repository, route }) {
  const { query } = route;
  const { cluster, symbol, view, service, tests } = query;
  const to = (place) =>
    href(`r/${repository.name}/graph`, { ...versionOf(query), tests, ...place });
  const toCode = linksFrom(route);
  const limit = Math.min(Number(query.limit) || FIRST_NODES, MOST_NODES);
  const load = view ? serviceLevel : symbol ? symbolLevel : clusterLevel;
  const loaded = useCurrent(
    () => load(repository, query, limit),
    [view, cluster, symbol, tests],
    [repository.snapshot.scope, limit],
  );
  const [pointed, onFocus] = useState();
  const open = (node) => to(node.opens);

  const row = (node) => html`<li key=${node.id}>
    <a class="row" href=${open(node)} title=${`${node.label}\n${node.detail}`} onMouseEnter=${() => onFocus(node.id)} onFocus=${() => onFocus(node.id)} onMouseLeave=${() => onFocus()} onBlur=${() => onFocus()}>
      <b><${KindSwatch} kind=${node.kind} />${node.label}</b><span class="quiet">${node.detail}</span>
      ${node.outside && html`<span class="kind">${node.outside}</span>`}
    </a>
  </li>`;
  function show(level) {
    const { nodes, edges, total, notes } = level;
    if (!nodes.length)
      return html`<${Empty}>There is nothing here to draw.<//><${Notes} notes=${notes} />`;
    const value = {
      items: nodes,
      total,
      more: nodes.length < total && nodes.length >= limit && limit < MOST_NODES,
    };
    const showMore = () => location.replace(to({ ...query, limit: limit * 2 }));
    const focus = [pointed, service].find((id) => nodes.some((node) => node.id === id));
    return html`<div class="map">
        <${Picture} ...${{ level, open, focus, onFocus }} />
        <div class="beside">
          <p class="more quiet">${counted(nodes.length, "node")}, ${counted(edges.length, "edge")}</p>
          <${More} of=${{ value, showMore, busy: loaded.busy }} />
          <div class="scroller" key=${service}>
            ${view && service ? html`<${Calls} ...${{ level, service, toCode }} />` : html`<ul class="rows" aria-label="Nodes">${nodes.map(row)}</ul>`}
          </div>
        </div>
      </div>
      <${Legend} level=${level} /><${Notes} notes=${notes} />`;
  }
  const tabs = { Clusters: to({}), Services: to({ view: "services" }) };
  const switchTests = () =>
    location.assign(
      to({ cluster: /^[\d.]+$/.test(cluster) ? "" : cluster, tests: tests ? "" : "on" }),
    );
  return html`<section class="card graph">
    <header>
      <${Tabs} label="Graph" tabs=${tabs} selected=${view ? "Services" : "Clusters"} />
      <p class="grow">${(cluster || symbol || service) && html`<${Trail} ...${{ query, to, toCode }} />`}</p>
      ${!view && !symbol && html`<label><input type="checkbox" checked=${Boolean(tests)} onChange=${switchTests} />With tests</label>`}
    </header>
    <${Loaded} from=${loaded} show=${show} />
  </section>`;
}
