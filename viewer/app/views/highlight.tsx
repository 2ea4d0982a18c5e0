// Tints the comments, strings, numbers and keywords of one line, in any language that looks like C.

import type { ComponentChildren } from "preact";

const LONGEST_LINE = 400; // characters

const KEYWORDS =
  "as auto bool break case catch char class const constexpr continue default defer do double else enum extern false float fn for func " +
  "goto if impl inline int let long loop match mut namespace new nullptr private pub public return short sizeof static struct switch " +
  "template throw true try typedef typename union unsafe unsigned use using var void volatile while";

const TOKENS = new RegExp(
  [
    /(?<comment>\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:\s.*|\/|$))/.source,
    /(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')/.source,
    /(?<literal>\b\d[\w.]*)/.source,
    `(?<keyword>^\\s*#\\s*\\w+|\\b(?:${KEYWORDS.replace(/ /g, "|")})\\b)`,
  ].join("|"),
  "g",
);

/** At least how wide the line is drawn, in characters. */
export function columnsOf(line: string): number {
  return line.slice(0, LONGEST_LINE + 1).replace(/\t/g, "    ").length;
}

export function highlight(whole: string): ComponentChildren {
  const line = whole.length > LONGEST_LINE ? `${whole.slice(0, LONGEST_LINE)}…` : whole;
  const pieces: ComponentChildren[] = [];
  let done = 0;
  for (const { 0: text, index, groups = {} } of line.matchAll(TOKENS)) {
    pieces.push(line.slice(done, index), <span class={Object.keys(groups).find((name) => groups[name])}>{text}</span>);
    done = index + text.length;
  }
  return [...pieces, line.slice(done)];
}
