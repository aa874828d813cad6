// A user in the middle, their latest contacts on the left, and predicted links on the right.

import { lookUp, make, nameOf, percent, tint } from "./dom.js";
import { addressOf } from "./view.js";

const RADIUS = 150;
const LONGEST_LABEL = 13; // in narrow letters

/** Places on an arc of the ring, from the top down. `side` is -1 for left and 1 for right. */
function arc(users, side) {
  const gap = Math.min(50, 345 / users.length); // even in height, so that labels never touch
  return users.map((user, index) => {
    const y = (index - (users.length - 1) / 2) * gap;
    return [user, { x: side * RADIUS * Math.sqrt(1 - (y / 195) ** 2), y, side }];
  });
}

/** As many of the letters as fit in `room`, with a mark if some do not. */
function fitted(letters, room) {
  const kept = letters.filter((letter) => (room -= letter.codePointAt(0) < 0x1100 ? 1 : 1.8) >= 0);
  return kept.length < letters.length ? `${kept.slice(0, -1).join("")}…` : letters.join("");
}

/** A long name keeps its start, and the part where it first differs from the name most like it. */
function shortened(name, names) {
  const letters = [...name];
  const start = fitted(letters, LONGEST_LABEL);
  const alike = names.filter((other) => other !== name && fitted([...other], LONGEST_LABEL) === start);
  if (alike.length === 0) return start;
  const shared = Math.max(...alike.map((other) => [...other, null].findIndex((letter, at) => letter !== letters[at])));
  return `${letters.slice(0, 3).join("")}…${fitted(letters.slice(Math.max(shared - 3, 3)), LONGEST_LABEL - 4)}`;
}

/** A path that stops short of both nodes, leaving room for an arrowhead. `bend` bows it. */
function spoke(from, to, bend = 0) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const at = (distance) =>
    [from.x + ((to.x - from.x) * distance) / length, from.y + ((to.y - from.y) * distance) / length];
  const clearance = (place) => (place.side ? 11 : 24);
  const [x, y] = at(length / 2);
  const pull = [x + bend * (to.y - from.y), y - bend * (to.x - from.x)];
  return `M${at(clearance(from))}Q${pull} ${at(length - clearance(to))}`;
}

const chord = (from, to) =>
  `M${from.x},${from.y}Q${(from.x + to.x) * 0.22},${(from.y + to.y) * 0.4} ${to.x},${to.y}`;

const arrowhead = (id) =>
  make(`marker.${id}`, {
    id, viewBox: "0 0 8 8", refX: 6, refY: 4, markerWidth: 7, markerHeight: 7,
    markerUnits: "userSpaceOnUse", orient: "auto",
  }, make("path", { d: "M0,0L8,4L0,8Z" }));

export function neighbourhood({ user, contacts, suggested, reasons, ties, handles, main_topics }) {
  const centre = { x: 0, y: 0, side: 0 };
  const places = new Map([[user, centre], ...arc(contacts, -1), ...arc(suggested, 1)]);

  // A tie with a suggested user bows, so as not to hide behind the predicted link.
  const known = ties.map(([source, target]) => {
    const [from, to] = [places.get(source), places.get(target)];
    return from.side && to.side
      ? make("path.chord", { d: chord(from, to) })
      : make("path.tie", { d: spoke(from, to, from.side + to.side > 0 ? 0.1 : 0), "marker-end": "url(#tie-head)" });
  });
  const predicted = reasons.slice(0, suggested.length).map(({ target, score }) =>
    make("path.predicted", {
      d: spoke(centre, places.get(target)),
      "stroke-width": 1 + (2.5 * score) / reasons[0].score,
    }, make("title", {}, percent(score))));
  const names = [...contacts, ...suggested].map((each) => nameOf(each, handles));
  const nodes = [...places].map(([each, { x, y, side }]) =>
    make("svg:a.tinted", { href: addressOf(each), ...tint(lookUp(main_topics, each)) },
      make("title", {}, nameOf(each, handles)),
      make("circle", { cx: x, cy: y, r: side ? 8 : 17 }),
      side !== 0 && make("text", { x: x + side * 14, y: y + 4, "text-anchor": side < 0 ? "end" : "start" },
        shortened(nameOf(each, handles), names))));

  return [
    make("svg.neighbourhood", { viewBox: "-255 -180 510 360", "aria-label": "Contacts and predicted links" },
      arrowhead("tie-head"), known, predicted, nodes),
    make("p.key", {},
      make("span.tie", {}, "latest ties"), make("span.predicted", {}, "predicted"), "colour is the main topic"),
  ];
}
