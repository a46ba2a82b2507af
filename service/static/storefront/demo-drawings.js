// Line drawings of the synthetic shop's kinds of product, on a grid of 24 by 24.

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;
const box = (x, y, width, height, r = 1) => {
  const corner = (dx, dy) => `a${r} ${r} 0 0 1 ${dx} ${dy}`;
  const [across, down] = [width - 2 * r, height - 2 * r];
  return `M${x + r} ${y}h${across}${corner(r, r)}v${down}${corner(-r, r)}h${-across}${corner(-r, -r)}v${-down}${corner(r, -r)}z`;
};
const dots = (...places) => places.map(([x, y]) => `M${x} ${y}h.1`).join("");

const JAR = box(7, 3, 10, 3) + "M8 6Q5 8 5 11v8q0 2 2 2h10q2 0 2-2v-8q0-3-3-5z";
const BOTTLE = box(10, 1.5, 4, 2.5, 0.5) + "M10.5 4v3.5Q7.5 9 7.5 12v9q0 1 1 1h7q1 0 1-1v-9q0-3-3-4.5V4z";
const CUP = "M4 9h13v9q0 3-3 3H7q-3 0-3-3zM17 11h1.5a3 3 0 0 1 0 6H17";
const STEAM = "M8 6.5q-1-1 0-2t0-2M13 6.5q-1-1 0-2t0-2";
const LONG_SLEEVES = "M9 3 4.5 5 2 18l3 .5L7 10v11h10V10l2 8.5 3-.5-2.5-13L15 3q-3 3-6 0z";
const ROLLED_MAT = "M7 9h12a3 4 0 0 1 0 8H7z" + ring(7, 13, 4) + ring(7, 13, 1.5) + "M14 9q3 4 0 8";

// A title ends in its kind. Of two that match, the first counts.
const DRAWINGS = {
  Headphones: "M4 14v-2a8 8 0 0 1 16 0v2" + box(3, 13, 5, 8, 2) + box(16, 13, 5, 8, 2),
  Earbuds:
    "M10 8a3.5 3.5 0 1 0-3 3.5V19a1.5 1.5 0 0 0 3 0zM14 8a3.5 3.5 0 1 1 3 3.5V19a1.5 1.5 0 0 1-3 0z" +
    dots([6, 8], [18, 8]),
  Speaker: box(5.5, 2, 13, 20, 2) + ring(12, 15, 4) + ring(12, 6.5, 1.5) + dots([12, 15]),
  Amplifier:
    box(2, 7, 20, 10) + ring(17, 12, 2.5) + "M5 10.5h6M5 17v2M19 17v2" + dots([5, 13.5], [8, 13.5], [11, 13.5]),
  Turntable: box(2, 4, 20, 16, 2) + ring(10, 12, 5.5) + ring(10, 12, 1.5) + "M19 7v6l-4 3",
  Duvet: "M3 19V7q0-2 2-2h14q2 0 2 2v7l-5 5zM16 19v-5h5M9 5v14M15 5v6M3 12h10",
  Pillow: "M2 6q10 1.5 20 0-1.5 6 0 12-10-1.5-20 0 1.5-6 0-12zM6 10q2 1 4 .5",
  "Sheet Set": box(4, 5, 16, 4.5, 2) + box(3, 9.5, 18, 4.5, 2) + box(3, 14, 18, 5, 2) + "M12 5v14",
  Blanket: box(4, 4, 16, 14) + "M4 8h16M4 14h16M6 18v3M9 18v3M12 18v3M15 18v3M18 18v3",
  "Mattress Topper": "M6 7h12l4 7v4H2v-4zM2 14h20" + dots([8, 10.5], [12, 10.5], [16, 10.5]),
  Tent: "M2 20 12 5l10 15zM8.5 20l3.5-8 3.5 8M10.5 2.7 12 5l1.5-2.3",
  "Sleeping Bag":
    "M7 7a5 5 0 0 1 10 0l-1.5 13q-.2 2-2 2h-3q-1.8 0-2-2z" + ring(12, 7, 2.3) + "M7.6 12h8.8M8.2 16.5h7.6",
  Stove: "M6 21v-3q0-4 6-4t6 4v3zM12 14v-3M6 9l1 2h10l1-2M12 2q3 3.5 2 5.5a2.2 2.2 0 0 1-4 0Q9 5.5 12 2z",
  Mat: ROLLED_MAT,
  Backpack: "M5 20V11q0-6 7-6t7 6v9q0 2-2 2H7q-2 0-2-2zM9.5 5.3V4q0-2 2.5-2t2.5 2v1.3M9 10h6" + box(8, 14, 8, 5),
  Shirt: "M9 3 2.5 6.5l2 4.5L7 10v11h10V10l2.5 1 2-4.5L15 3zM9 3l3 4 3-4M12 7v14",
  Trousers: "M7 2h10l2 20h-5l-2-12-2 12H5zM6.7 5h10.6M12 5v2",
  Sweater: LONG_SLEEVES + "M7 18.5h10M7 12l1.7-1.5 1.6 1.5 1.7-1.5 1.7 1.5 1.6-1.5L17 12",
  Jacket: LONG_SLEEVES + "M12 4.5V21M9 3l-.5 3.5L12 8l3.5-1.5L15 3M9 16l1-2M15 16l-1-2",
  Boots: "M5 3h8v8l6 3q2 1 2 4v3H11v-1.5H9V21H4v-3q1.5-6 1-15zM4 18h17M11 6h2M11 9h2",
  "Coffee Beans": "M7 3h10v3l2 4v11H5V10l2-4zM7 6h10M12 11a3 3.5 0 0 1 0 7 3 3.5 0 0 1 0-7q-1.5 2 0 3.5t0 3.5",
  Tea: "M3 10h15q0 9-7.5 9T3 10zM17.9 11.5H19a2.3 2.3 0 0 1-.5 4.5h-2M3 21h15" + STEAM,
  Syrup: BOTTLE + "M7.5 13h9M7.5 18h9",
  "Hot Chocolate": CUP + STEAM,
  Mug: "M4 5h13v12q0 3-3 3H7q-3 0-3-3zM17 8h1a3.5 3.5 0 0 1 0 7h-1M4 8.5h13",
  Shoes: "M2 8h2q3 3 5-1l1-1q3 5 9 7 3 1 3 4v1H2zM2 15h19.5M12 8.6l-1.5 1.6M14.5 10.7l-1.4 1.5",
  Watch: "M8.5 7.3 9 2h6l.5 5.3M8.5 16.7 9 22h6l.5-5.3" + ring(12, 12, 5.8) + "M12 9v3l2 1.5",
  Dumbbells: box(4.5, 6, 3.5, 12) + box(16, 6, 3.5, 12) + "M8 11h8v2H8zM4.5 9H2v6h2.5M19.5 9H22v6h-2.5",
  Spade: "M9 2h6q0 4-3 4T9 2zM12 6v10M8 13h8v5q0 3-4 4.5Q8 21 8 18z",
  Planter: box(5, 12, 14, 3) + "M6.5 15 8 22h8l1.5-7M12 12V8M12 9Q6 9 6 4q6 0 6 5zM12 8q0-6 6-6 0 6-6 6z",
  Hose: ring(10, 11, 7) + ring(10, 11, 4) + "M10 18h7M17 16.5l5-1v5l-5-1z",
  Shears: ring(7, 18.5, 2.7) + ring(17, 18.5, 2.7) + "M8.5 16.2 17 2q1 7-5 8.5Q6 9 7 2l8.5 14.2",
  Bin: "M5 7h14l-1.5 14h-11zM3.5 7h17M9 7V4h6v3M9.5 17q0-6 5.5-6 0 6-5.5 6z",
  Pan: ring(9.5, 14.5, 7) + ring(9.5, 14.5, 4.7) + "M13.5 8.8 19.5 2.5l2 2-6.3 6",
  Knife: "M15 7 2.5 19.5Q12 20 19 11zM15 7l4.5-4.5 2.2 2.2-4.5 4.5",
  Stockpot: "M4 10h16v8q0 2-2 2H6q-2 0-2-2zM4 10q8-6 16 0M10.5 7V5h3v2M4 13H1.5M20 13h2.5",
  "Coffee Maker": "M4 3h16v18H4v-2.5h11V8H4zM6 11.5h6.5V16q0 2.5-2 2.5H8q-2 0-2-2.5zM9 8v1.5" + dots([17.5, 5.5]),
  Kettle: "M5 20q0-11 7.5-11T20 20zM7.5 11Q7 4 12.5 4t5 7M6.5 13 2 10l3.2 7M12.5 9V7.5",
  Desk: box(2, 7, 20, 2.5, 0.5) + "M4 9.5V19M13.5 9.5V19H20V9.5M13.5 14.2H20" + dots([16.7, 12], [16.7, 16.6]),
  Chair: box(7.5, 2, 9, 9, 2) + box(5.5, 13, 13, 2.5) + "M12 11v2M12 15.5V22M7 22q0-2.5 5-2.5t5 2.5",
  Monitor: box(2, 4, 20, 13) + "M12 17v3.5M8 20.5h8",
  Keyboard:
    box(1.5, 7, 21, 10, 1.5) +
    "M8 14h8" +
    dots([5, 10.5], [8.5, 10.5], [12, 10.5], [15.5, 10.5], [19, 10.5], [5, 14], [19, 14]),
  Lamp: "M4 21h10M9 21l-4-9 7-6M11 5l2.5-2.5L21 7l-7 6.5z" + ring(5, 12, 1),
  Pasta: "M3 13h18q0 8-9 8t-9-8zM6 13a5 5 0 0 1 10 0M8.5 13a2.5 2.5 0 0 1 5 0M15 10l6-7",
  Sauce: JAR + ring(12, 14.5, 3) + "M10.5 10.5l1.5 1.5 1.5-1.5",
  Oil: BOTTLE + "M12 12.5q2.8 3.7 1.8 5.2a2.2 2.2 0 0 1-3.6 0q-1-1.5 1.8-5.2z",
  Oats: box(5, 3, 14, 18) + "M12 18V7M12 11 9.5 8.5M12 11l2.5-2.5M12 15l-2.5-2.5M12 15l2.5-2.5",
  Honey: JAR + "M12 10.5l3 1.7v3.5l-3 1.7-3-1.7v-3.5z",
  Chocolate: box(6, 2, 12, 20) + "M12 2v10.5M6 6h12M6 10h12M6 14l12-3M6 17l12-3",
  Cookies: ring(12, 12, 9) + ring(9, 9, 1) + ring(15, 10.5, 0.7) + ring(13.5, 16, 1) + dots([8, 14.5], [13, 6.5]),
  Fudge: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  Nuts: "M4.5 11Q4.5 5 12 5t7.5 6zM6 11q0 8 6 11 6-3 6-11M12 5q0-2 1.5-3",
  Crackers: box(4, 4, 16, 16, 3) + dots([8.5, 8.5], [15.5, 8.5], [12, 12], [8.5, 15.5], [15.5, 15.5]),
  Drill: box(3, 4, 13, 7, 2) + "M16 5.5h3v4h-3M19 7.5h4M7 11l-1 7h4.5l1-7" + box(4, 18, 9, 3),
  "Bit Set": box(3, 15, 18, 6) + "M5.5 15v-5l1-2 1 2v5M11 15V7.5l1-2 1 2V15M16.5 15V5l1-2 1 2v10",
  Saw: "M8 7l14 4v4l-2 2-1.5-2-2 2-1.5-2-2 2-1.5-2-2 2L8 15z" + box(2, 6, 6, 11, 2) + "M5 9.5v4",
  Sander: box(3, 16, 18, 3) + "M6 16l2-5Q5 11 5 8.5T8 6h8q3 0 3 2.5T16 11l2 5zM11 13.5h2",
  Toolbox: box(2, 8, 20, 12, 1.5) + "M8 8V4.5h8V8M2 13h20M7 11.5v3M17 11.5v3",
  "Audio Cable": box(3, 6, 4, 5) + box(17, 13, 4, 5) + "M5 6V2M19 18v4M5 11v5a3.5 3.5 0 0 0 7 0M12 16V8a3.5 3.5 0 0 1 7 0v5",
  Belt: "M2 9.5h6v5H2zM15 9.5h5l2 2.5-2 2.5h-5z" + box(8, 7.5, 7, 9, 1.5) + "M11 12h4" + dots([18, 12]),
  Descaler: BOTTLE + "M12 12.5q2.5 3 2.5 4.5a2.5 2.5 0 0 1-5 0q0-1.5 2.5-4.5z",
  "Gas Cartridge": box(10, 3, 4, 3, 0.5) + "M4 20v-8q0-6 8-6t8 6v8zM4 17h16M12 9.5q4 5 0 5t0-5z",
  Gloves: "M8 18l-4-6q1-2 4 1V5q1.5-2 3 0V3.5q1.5-2 3 0V5q1.5-2 3 0v13zM11 5v6M14 5v6" + box(7.5, 18, 10, 3.5),
  Goggles: "M3 10q0-2 2-2h14q2 0 2 2v4q0 2-2 2h-4l-3-3-3 3H5q-2 0-2-2zM1 12h2M21 12h2M6 12.5l2-2",
  "Light Bulb": "M9 17q0-2-1.5-4a6.2 6.2 0 1 1 9 0Q15 15 15 17z" + box(9, 17, 6, 4) + "M12 17v-6l-2-2M12 11l2-2",
  Mouse: box(6.5, 3, 11, 18, 5.5) + "M12 3v7M6.5 10h11",
  Pillowcase: box(2, 6, 20, 12) + "M17 6v12" + dots([19.5, 9], [19.5, 12], [19.5, 15]),
  Sharpener: box(3, 12, 18, 4) + box(2, 16, 20, 3) + "M5 9l11-5 1 2q-3 4-12 3zM16 4l4-1.5",
  Socks: "M10 2h8v12q0 2-1.5 3L9 21.5q-3 1-4-1.5t1-4l4-3zM10 5.5h8",
  Spatula: box(7.5, 2, 9, 9, 1.5) + box(10.75, 14, 2.5, 8) + "M12 11v3M10.5 4.5v4M13.5 4.5v4",
  "Spray Nozzle": "M3 6h10l3-2v8l-3-2H9l-1 11H4zM19 5l3-1M19 8h3M19 11l3 1",
  "Tent Pegs": "M4 7V5.5a2.5 2.5 0 0 1 5 0M14 7V5.5a2.5 2.5 0 0 1 5 0M9 5.5V22M19 5.5V22",
  "Water Bottle": box(9.5, 2, 5, 3) + box(7, 5, 10, 17, 3) + "M7 11h10M7 16h10",
};

export function demoDrawing(title) {
  const name = (title ?? "").replace(/ \(.*\)$/, ""); // a variant's colour or size
  return DRAWINGS[Object.keys(DRAWINGS).find((kind) => name.endsWith(` ${kind}`))];
}
