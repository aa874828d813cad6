// Keeping a box up to date, without taking anything from under the reader's hands.

import { empty, fill, make } from "./dom.js";
import { ask } from "./server.js";

const ASK_AGAIN_MS = 4000;

let drawn = new WeakMap(); // what each box shows

/** After this, each box is drawn afresh. */
export const forgetDrawn = () => { drawn = new WeakMap(); };

function isInUse(box) {
  const selection = getSelection();
  const pointer = matchMedia("(hover: none)").matches ? "" : "a:hover, summary:hover, "; // a tap's hover sticks
  return (!selection.isCollapsed && selection.containsNode(box, true))
    || box.querySelector(`${pointer}:focus-visible, details[open]`) !== null;
}

/** Draws `data` if it is new. A box that is in use is marked as held instead. */
export function show(box, data, draw) {
  const key = JSON.stringify(data);
  const isHeld = drawn.has(box) && drawn.get(box) !== key && isInUse(box);
  box.classList.toggle("held", isHeld);
  if (isHeld || drawn.get(box) === key) return;
  drawn.set(box, key);
  draw(box, data);
}

/** A box that shows the answer to a question, and never the answer to an earlier one. */
export class Answer {
  #body = null;
  #last = {}; // the request, with the model's version then and its outcome

  constructor(box, path, draw) {
    Object.assign(this, { box, path, draw });
  }

  /** With no question, the box holds `instead`. */
  clear(...instead) {
    [this.#body, this.#last] = [null, {}];
    this.#say(instead);
  }

  /** The same question is put again only if it failed, or the model's `version` has moved on. */
  async update(question, version, atOnce) {
    const body = JSON.stringify(question);
    const { pending, answer, at } = this.#last;
    if (body !== this.#body) {
      this.box.style.minHeight = `${this.box.clientHeight}px`; // so that the page does not jump
      this.#say(empty("Loading…"));
    } else {
      if (answer) show(this.box, answer, this.draw);
      const isDue = atOnce || performance.now() - at > ASK_AGAIN_MS;
      if (pending || !isDue || (answer && this.#last.version === version)) return;
    }
    const request = { version, pending: true };
    [this.#body, this.#last] = [body, request];
    const outcome = await ask(this.path, body).then((answer) => ({ answer }), (error) => ({ error }));
    if (this.#last !== request) return;
    Object.assign(request, outcome, { pending: false, at: performance.now() });
    this.box.style.minHeight = "";
    if (outcome.answer) show(this.box, outcome.answer, this.draw);
    else this.#say(make("p.empty.failure", { role: "alert" }, `This could not be loaded: ${outcome.error.message}.`));
  }

  #say(message) {
    drawn.delete(this.box);
    this.box.classList.remove("held");
    fill(this.box, message);
  }
}
