// A picture for a product that has none. Its category picks the colour, and its id the shapes.

import { svg } from "../dom.js";
import { nameOf } from "../format.js";
import { demoDrawing } from "./demo-drawings.js";

function hash(text) {
  let value = 2166136261;
  for (const letter of text) value = Math.imul(value ^ letter.codePointAt(0), 16777619);
  return (value ^ (value >>> 15)) >>> 0;
}

/** Neighbours in the list of categories are a golden angle apart, so they differ most. */
export function hueOf(item, shop) {
  const place = shop.categories.indexOf(item.category);
  return Math.round(place >= 0 ? 165 + 137.5 * place : hash(item.category ?? item.item_id)) % 360;
}

function monogram(item) {
  const words = (nameOf(item).match(/[\p{L}\p{N}]+/gu) ?? ["·"]).map((word) => [...word]);
  // Ids tend to share their beginning.
  const letters = item.title ? words.slice(0, 2).map((word) => word[0]) : words.flat().slice(-3);
  return svg("text", { x: 40, y: 30 }, letters.join("").toUpperCase());
}

export function tile(item, shop) {
  const seed = hash(item.item_id);
  const turn = (seed % 360) * (Math.PI / 180);
  const disc = (distance, r) =>
    svg("circle", { cx: 40 + distance * Math.cos(turn), cy: 30 + 0.7 * distance * Math.sin(turn), r });
  const drawing = shop.demo && demoDrawing(item.title);
  return svg(
    "svg",
    {
      class: "picture tile",
      viewBox: "0 0 80 60",
      preserveAspectRatio: "xMidYMid slice",
      "aria-hidden": "true",
      "--hue": hueOf(item, shop),
    },
    disc(36, 16 + ((seed >>> 9) % 12)),
    disc(-34, 7 + ((seed >>> 14) % 8)),
    drawing ? svg("path", { d: drawing, transform: "translate(20.8 10.8) scale(1.6)" }) : monogram(item),
  );
}
