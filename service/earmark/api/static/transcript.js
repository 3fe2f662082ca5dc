// The transcript on the page: a row for each segment.

import { byId, element } from "./dom.js";

const MATCHES = { spelling: "", alias: " by its alias", sound: " by sound" };
const signed = (number, digits = 1) =>
  (number > 0 ? "+" : "") + number.toFixed(digits).replace("-", "−");
export const clock = (seconds) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export class Transcript {
  #rows = new Map();
  #totals = { hits: 0, acoustic: 0, reward: 0 };
  #compared;

  /** Clears the page. A compared transcript has the result without terms beside each segment. */
  constructor({ compared = false } = {}) {
    this.#compared = compared;
    byId("rows").replaceChildren();
    byId("headings").hidden = !compared;
    byId("welcome").hidden = true;
    byId("result").hidden = byId("totals").hidden = false;
    this.#showTotals();
  }

  get isEmpty() {
    return !this.#rows.size;
  }

  partial(event) {
    const row = this.#show(event, [element("div", {}, text(event, marked(event)))]);
    // A screen reader should hear each segment once.
    Object.assign(row, { className: "row partial", ariaHidden: "true" });
  }

  final(segment, plain) {
    const cells = [this.#cell(segment, marked(segment), "With terms")];
    if (plain) {
      cells.unshift(this.#cell(plain, changed(plain, segment), "Without terms"));
      cells[0].className = "plain";
    }
    Object.assign(this.#show(segment, cells), { className: "row", ariaHidden: null });
    this.#totals.hits += segment.keyterm_hits.length;
    this.#totals.acoustic += segment.acoustic_score;
    this.#totals.reward += segment.completion_reward;
    this.#showTotals();
  }

  #show({ id, start }, cells) {
    const box = byId("result");
    const following = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
    if (!this.#rows.has(id)) this.#rows.set(id, byId("rows").appendChild(element("li")));
    this.#rows.get(id).replaceChildren(element("time", {}, clock(start)), ...cells);
    if (following && !this.#compared) requestAnimationFrame(() => box.scrollTo(0, box.scrollHeight));
    return this.#rows.get(id);
  }

  #cell(segment, style, side) {
    const bold = (words) => element("b", {}, words);
    const hits = segment.keyterm_hits.map(({ term, heard, match }) =>
      element("li", { className: "hit" }, bold(term), ` heard “${heard}”${MATCHES[match]}`),
    );
    const scores = [
      element("li", {}, "acoustic ", bold(signed(segment.acoustic_score))),
      element("li", {}, "reward ", bold(signed(segment.completion_reward))),
    ];
    return element(
      "div",
      {},
      this.#compared && element("p", { className: "side" }, side),
      text(segment, style),
      element("ul", { className: "facts" }, scores),
      hits.length > 0 && element("ul", { className: "facts" }, hits),
    );
  }

  #showTotals() {
    byId("total-hits").textContent = this.#totals.hits;
    byId("total-acoustic").textContent = signed(this.#totals.acoustic);
    byId("total-reward").textContent = signed(this.#totals.reward);
  }
}

/** The segment's text, with each [from, to] of `spans` inside a `tag`. */
function text(segment, { tag, spans }) {
  const parts = [];
  let at = 0;
  for (const [from, to] of spans.toSorted((a, b) => a[0] - b[0] || b[1] - a[1])) {
    if (from < at) continue;
    parts.push(segment.text.slice(at, from), element(tag, {}, segment.text.slice(from, to)));
    at = to;
  }
  const rest = segment.text ? segment.text.slice(at) : "(a voice, but no words)";
  return element("p", { className: "text", dir: "auto" }, parts, rest);
}

/** Each word, with its place in the text. */
function placed({ text, words }) {
  let to = 0;
  return words.map((word) => {
    const from = text.indexOf(word.text, to);
    to = from + word.text.length;
    return { ...word, from, to };
  });
}

/** A hit is written as its term, in a word that was spoken at its time. */
function marked(segment) {
  const words = placed(segment);
  const after = new Map();
  const spans = segment.keyterm_hits.flatMap(({ term, start }) => {
    const word = start === null ? undefined : words.find((each) => each.end > start);
    const from = segment.text.indexOf(term, Math.max(word?.from ?? 0, after.get(term) ?? 0));
    if (from < 0) return [];
    after.set(term, from + term.length);
    return [[from, from + term.length]];
  });
  return { tag: "mark", spans };
}

/** The words that the other result lacks. */
function changed(segment, other) {
  const bare = ({ text }) => text.replace(/\p{P}+$/u, "");
  const kept = new Set(other.words.map(bare));
  const lost = placed(segment).filter((word) => !kept.has(bare(word)));
  return { tag: "u", spans: lost.map((word) => [word.from, word.from + bare(word).length]) };
}
