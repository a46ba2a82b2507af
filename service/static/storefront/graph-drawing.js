// A graph with its nodes on a circle. Edges bend to their left, so that u → v and v → u stay apart.

import { svg } from "../dom.js";

const CENTRE = 80;
const RADIUS = 52;
const HEAD = 5;

const towards = ([x, y], [toX, toY], distance) => {
  const share = distance / Math.hypot(toX - x, toY - y);
  return [x + share * (toX - x), y + share * (toY - y)];
};
const beside = ([x, y], [fromX, fromY], [toX, toY], distance) => {
  const share = distance / Math.hypot(toX - fromX, toY - fromY);
  return [x + share * (toY - fromY), y - share * (toX - fromX)];
};

/** The two control points of an edge. `repeat` counts the earlier edges between the same nodes. */
function bend(from, to, repeat) {
  if (from === to) {
    const outside = towards(from, [CENTRE, CENTRE + 0.1], -27 - 3 * Math.min(repeat, 3));
    return [-18, 18].map((side) => beside(outside, from, outside, side));
  }
  const middle = [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];
  const apex = beside(middle, from, to, 7 + 9 * Math.min(repeat, 3));
  return [towards(apex, from, 3), towards(apex, to, 3)];
}

function arrow(from, to, repeat, size, label) {
  const [first, second] = bend(from, to, repeat);
  const [start, tip] = [towards(from, first, size), towards(to, second, size + 1)];
  const end = towards(tip, second, HEAD);
  const [x, y] = [0, 1].map((axis) => (start[axis] + 3 * first[axis] + 3 * second[axis] + end[axis]) / 8);
  return svg(
    "g",
    { class: "edge" },
    svg("path", { d: `M${start}C${first} ${second} ${end}` }),
    svg("polygon", { points: [tip, beside(end, end, tip, HEAD / 2), beside(end, end, tip, -HEAD / 2)].join(" ") }),
    label && svg("text", { x, y }, label),
  );
}

/** Each node has a `letter`, a `name` and a `hue`. With `numbered`, edges show their order. */
export function drawGraph(nodes, edges, { numbered }) {
  const isRoomy = nodes.length <= 8;
  const size = isRoomy ? 10 : Math.max(5, 90 / nodes.length);
  const places = nodes.map((_, node) => {
    const angle = Math.PI * (1 + (2 * node) / nodes.length);
    const radius = nodes.length > 1 ? RADIUS : 0;
    return [CENTRE + radius * Math.cos(angle), CENTRE + radius * Math.sin(angle)];
  });
  const spoken = edges.map(([from, to]) => `${nodes[from].letter} to ${nodes[to].letter}`).join(", ");
  return svg(
    "svg",
    {
      class: isRoomy ? "graph" : "graph crowded",
      viewBox: `0 0 ${2 * CENTRE} ${2 * CENTRE}`,
      role: "img",
      "aria-label": spoken || "No edges",
    },
    edges.map(([from, to], order) => {
      const repeat = edges.slice(0, order).filter((edge) => edge[0] === from && edge[1] === to).length;
      return arrow(places[from], places[to], repeat, size, numbered && isRoomy && String(order + 1));
    }),
    nodes.map(({ letter, name, hue }, node) =>
      svg(
        "g",
        { class: "node", "--hue": hue, transform: `translate(${places[node]})` },
        svg("title", {}, name),
        svg("circle", { r: size }),
        svg("text", { "font-size": size }, letter),
      ),
    ),
  );
}
