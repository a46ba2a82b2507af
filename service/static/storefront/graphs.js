// The two graphs that the network makes of a session. Nodes are numbered in the order of their first clicks.

/** `multigraph` has an edge for each step, in time order. `shortcuts` has u → v if u was ever clicked before v. */
export function sessionGraphs(trail) {
  const nodes = [...new Set(trail)];
  const steps = trail.map((id) => nodes.indexOf(id));
  const multigraph = steps.slice(1).map((node, place) => [steps[place], node]);
  // The network also links each node to itself, which a drawing can do without.
  const shortcuts = nodes
    .flatMap((_, from) => nodes.map((_, to) => [from, to]))
    .filter(([from, to]) => from !== to && steps.indexOf(from) < steps.lastIndexOf(to));
  return { nodes, multigraph, shortcuts };
}
