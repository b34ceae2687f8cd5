// Apart, since only the graph needs it and it is the largest.
export { default as cytoscape } from "cytoscape";
