// The graph, a level at a time: clusters, their files, their definitions, and then neighbours.
// No level has more than a few dozen nodes, so it is as smooth on a large repository as on a small one.
import { useLoad } from "../hooks.js";
import { Card, counted, Empty, Loaded, number, shortName, word } from "../parts/basics.js";
import { href, symbolHref } from "../router.js";
import { html, useEffect, useRef } from "../vendor/libraries.js";

const MOST_NODES = 40;
const LONGEST_LABEL = 34;
const USES = [
  "calls",
  "instantiates",
  "inherits",
  "implements",
  "overrides",
  "references",
  "reads",
  "writes",
  "contains",
];

async function clusterLevel(repository, cluster) {
  const found = await repository.get("clusters", { cluster, limit: MOST_NODES });
  const largest = Math.max(...found.clusters.map((each) => each.files), 1);
  const nodes = found.clusters.map((each) => ({
    id: each.id,
    label: each.symbol ? shortName(each.symbol) : each.name,
    detail: each.symbol ? word(each.symbol.kind) : counted(each.files, "file"),
    size: each.symbol ? 16 : 16 + 34 * Math.sqrt(each.files / largest),
    opens: each.has_parts ? { cluster: each.id } : { symbol: each.symbol?.id },
  }));
  // The strongest are enough to show the shape; all of them would hide it.
  const edges = found.dependencies
    .toSorted((a, b) => b.weight - a.weight)
    .slice(0, nodes.length * 2);
  return { nodes, edges, total: found.total };
}

async function symbolLevel(repository, symbol) {
  // A definition's importers only repeat its callers' files.
  const kinds = symbol.includes("::") ? USES : [];
  const found = await repository.get("neighbours", { symbol, kinds, limit: MOST_NODES });
  const others = found.symbols.filter((each) => each.id !== found.symbol.id);
  const nodes = [found.symbol, ...others].map((each, place) => ({
    id: each.id,
    label: shortName(each),
    detail: `${word(each.kind)} in ${each.path}`,
    size: place ? 16 : 34,
    opens: { symbol: each.id },
  }));
  const pairs = Map.groupBy(found.edges, (edge) => JSON.stringify([edge.source, edge.target]));
  const edges = [...pairs.values()].map(([edge]) => ({
    ...edge,
    weight: 1,
    label: word(edge.kind),
  }));
  return { nodes, edges, total: found.total + 1, centre: found.symbol.id };
}

function styleFor(canvas) {
  const { color, backgroundColor, accentColor, outlineColor } = getComputedStyle(canvas);
  const text = { color, "text-outline-color": backgroundColor, "text-outline-width": 2 };
  const node = {
    label: "data(label)",
    width: "data(size)",
    height: "data(size)",
    "background-color": accentColor,
    "font-size": 13,
    "text-valign": "bottom",
    "text-margin-y": 4,
  };
  const edge = {
    label: "data(label)",
    width: "data(width)",
    "curve-style": "bezier",
    "line-color": outlineColor,
    "target-arrow-color": outlineColor,
    "target-arrow-shape": "triangle",
    "line-opacity": 0.45,
    "font-size": 10,
    "text-rotation": "autorotate",
  };
  const beside = (side, margin) => ({
    selector: `.${side}`,
    style: {
      "text-halign": side,
      "text-valign": "center",
      "text-margin-x": margin,
      "text-margin-y": 0,
    },
  });
  return [
    { selector: "node", style: { ...text, ...node } },
    { selector: "edge", style: { ...text, ...edge } },
    beside("left", -6),
    beside("right", 6),
    { selector: ".faded", style: { opacity: 0.15 } },
  ];
}

/**
 * Nodes go on two arcs with their labels outside, where no label can cover another. Around a symbol,
 * what uses it is on the left and what it uses is on the right.
 */
function placed({ nodes, edges, centre }) {
  const used = new Set(edges.filter((edge) => edge.source === centre).map((edge) => edge.target));
  const isRight = (node, place) => (centre ? used.has(node.id) : place % 2);
  const around = nodes.filter((node) => node.id !== centre);
  const sides = {
    left: around.filter((node, place) => !isRight(node, place)),
    right: around.filter(isRight),
  };
  const step = Math.max(...around.map((node) => node.size), 0) + 10;
  const height = Math.max(360, step * Math.max(sides.left.length, sides.right.length));
  const clip = (label) =>
    label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 1)}…` : label;
  const element = (node, x, y, classes) => ({
    data: { ...node, label: clip(node.label) },
    position: { x, y },
    classes,
  });
  const arcs = Object.entries(sides).flatMap(([side, members]) =>
    members.map((node, place) => {
      const level = (2 * place + 1) / members.length - 1;
      const reach = (side === "left" ? -1 : 1) * (220 - 130 * level ** 2);
      return element(node, reach, (level * height) / 2, side);
    }),
  );
  return [
    ...nodes.filter((node) => node.id === centre).map((node) => element(node, 0, 0)),
    ...arcs,
  ];
}

function Canvas({ level, open }) {
  const canvas = useRef();
  useEffect(() => {
    const ids = new Set(level.nodes.map((node) => node.id));
    const edges = level.edges
      .filter(({ source, target }) => ids.has(source) && ids.has(target))
      .map(({ source, target, weight, label = "" }) => ({
        data: { source, target, label, width: 1 + Math.log10(weight || 1) / 2 },
      }));
    const drawing = import("../vendor/graph-library.js").then(({ cytoscape }) => {
      const container = canvas.current;
      if (!container) return null;
      const elements = [...placed(level), ...edges];
      const graph = cytoscape({
        container,
        elements,
        layout: { name: "preset" },
        style: styleFor(container),
        maxZoom: 2,
        minZoom: 0.2,
      });
      graph.zoom(Math.min(graph.zoom(), 1.1)).center();
      graph.on("tap", "node", ({ target }) => location.assign(open(target.data())));
      graph.on("mouseover", "node", ({ target }) =>
        graph.elements().not(target.closedNeighborhood()).addClass("faded"),
      );
      graph.on("mouseout", "node", () => graph.elements().removeClass("faded"));
      return graph;
    });
    const theme = new MutationObserver(() =>
      drawing.then((graph) => graph?.style(styleFor(canvas.current))),
    );
    theme.observe(document.documentElement, { attributeFilter: ["data-theme"] });
    return () => {
      theme.disconnect();
      drawing.then((graph) => graph?.destroy());
    };
  }, [level]);
  return html`<div class="canvas" ref=${canvas} role="img" aria-label="The graph. The list beside it has the same nodes." />`;
}

export function Graph({ repository, route }) {
  const { cluster, symbol } = route.query;
  const here = `r/${repository.name}/graph`;
  const open = (node) => href(here, node.opens);
  const loaded = useLoad(
    () => (symbol ? symbolLevel(repository, symbol) : clusterLevel(repository, cluster)),
    [cluster, symbol, repository.snapshot.scope],
  );
  const steps = /^[\d.]+$/.test(cluster)
    ? cluster.split(".").map((_, place, all) => all.slice(0, place + 1).join("."))
    : [];
  const leaf = symbol ?? (steps.length ? "" : cluster);
  const trail = html`<a href=${href(here)}>All clusters</a>
    ${steps.map((step) => html` / <a href=${href(here, { cluster: step })}>${step}</a>`)}
    ${leaf && html` / <a class="mono" href=${symbolHref(repository.name, leaf)}>${leaf}</a>`}`;
  const show = (level) =>
    level.nodes.length
      ? html`<div class="map">
          <${Canvas} ...${{ level, open }} />
          <ul class="rows" aria-label="Nodes">
            ${level.nodes.map((node) => html`<li><a class="row" href=${open(node)}><b>${node.label}</b><span class="quiet">${node.detail}</span></a></li>`)}
            ${level.total > level.nodes.length && html`<li class="empty">${level.nodes.length} of ${number(level.total)} shown.</li>`}
          </ul>
        </div>`
      : html`<${Empty}>There is no source here to draw.<//>`;
  return html`<${Card} flush title=${trail}><${Loaded} from=${loaded} show=${show} /><//>`;
}
