// Builds elements. Strings become text nodes, so nothing that an agent wrote is ever markup.

/** Control characters but for tab and newline, and those that hide or reorder text. */
const INVISIBLE = /(?![\t\n\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

const TAGS = /[\u{e0020}-\u{e007e}]+/gu;

const spell = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
const untag = (tags) =>
  String.fromCodePoint(...[...tags].map((tag) => tag.codePointAt(0) - 0xe0000));
const visible = (text) =>
  text.replace(TAGS, (tags) => `⟦hidden: ${untag(tags)}⟧`).replace(INVISIBLE, spell);

/** `h("p.note", { title: "…" }, children)`; children that are null or false are left out. */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const { style, dataset, ...rest } = properties ?? {};
  Object.assign(element, rest);
  Object.assign(element.style, style);
  Object.assign(element.dataset, dataset);
  element.append(...nodes(children));
  return element;
}

function nodes(children) {
  const present = children.flat(Infinity).filter((child) => child != null && child !== false);
  return present.map((child) => (child instanceof Node ? child : visible(String(child))));
}

/** Replaces the children of `parent`. The focus stays on the element with the same `data-key`. */
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...nodes(children));
  if (key) {
    (parent.querySelector(`[data-key="${CSS.escape(key)}"]`) ?? parent).focus({
      preventScroll: true,
    });
  }
}

export const $ = (selector) => document.querySelector(selector);

export const clock = (time) => new Date(time).toLocaleTimeString([], { hour12: false });

export function duration(ms) {
  if (ms >= 1000) return `${Number((ms / 1000).toPrecision(2))} s`;
  return `${Number(ms.toPrecision(2))} ms`;
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export const words = (name) => name.replaceAll("_", " ");

export const bar = (share, tone) =>
  h("span.track", null, h(`span.bar.${tone}`, { style: { width: `${100 * share}%` } }));

export const empty = (text) => h("p.empty", null, text);
