// Building elements. Strings only ever become text nodes, so no id or word can become markup.

import { addressOf } from "./view.js";

const SVG_TAGS = new Set(["svg", "g", "path", "circle", "line", "text", "title", "marker", "svg:a"]);

/** An element from "tag.class.class". Attributes named --like-this are CSS variables. */
export function make(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", ""))
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replaces the children. Lists are flattened, and false, null and undefined are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => (child ?? false) !== false));
  return element;
}

export const find = (selector) => document.querySelector(selector);

export const empty = (text) => make("p.empty", {}, text);

/** An id may be "constructor" or "__proto__", so only an object's own keys count. */
export const lookUp = (object, user) => (Object.hasOwn(object, user) ? object[user] : null);

export const nameOf = (user, handles) => lookUp(handles, user) ?? user;

export const userLink = (user, handles) =>
  make("a.user", { href: addressOf(user), title: user }, make("bdi", {}, nameOf(user, handles)));

export const wordList = (words) => words.map((word) => [make("bdi", {}, word), " "]);

/** A topic's colour, as attributes. Steps of the golden angle keep neighbours apart. */
export const tint = (topic) =>
  topic === null ? { "--chroma": 0, "--hue": 0 } : { "--hue": (topic * 137.508 + 20) % 360 };

const formatter = (options) => new Intl.NumberFormat("en", options).format;
export const whole = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const rough = formatter({ maximumSignificantDigits: 2 });
export const percent = formatter({ style: "percent", maximumSignificantDigits: 2 });
export const finePercent = (share) => (share < 0.001 ? percent(share) : `${(100 * share).toFixed(1)}%`);
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const moment = (time) => new Date(time * 1000).toISOString().slice(0, -8).replace("T", " ");
