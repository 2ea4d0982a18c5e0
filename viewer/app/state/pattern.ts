// A search ignores case and a transform's pattern does not, so a search becomes a pattern with both cases.

// An escape, a bracket expression or another character.
const PIECES = /\\.|\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|./gu;
// Between brackets: a class, a range or a character.
const MEMBERS = /\[:\w+:\]|([^[^])-([^\]])|./gu;
// Letters that equal others in all but case, though no change of case leads to them.
const STRAYS = ["ς", "µ", "ẞ"];
const LAST_WITH_CASE = 0x1e943;

/** Lower case first. One for a character that has no case. */
function casesOf(letter: string): string[] {
  const cases = new Set([letter.toLowerCase(), letter.toUpperCase(), letter, letter.toUpperCase().toLowerCase()]);
  if (cases.size === 1) return [letter];
  const alike = new RegExp(`^${letter}$`, "iu");
  return [...new Set([...cases, ...STRAYS])].filter((other) => alike.test(other));
}

function rangeInBothCases(range: string, first: string, last: string): string {
  if (/^(?:[a-z]-[a-z]|[A-Z]-[A-Z])$/.test(range)) return range.toLowerCase() + range.toUpperCase();
  const codeOf = (letter: string): number => letter.codePointAt(0) ?? 0;
  const [low, high] = [codeOf(first), codeOf(last)];
  const isOutside = (letter: string): boolean => codeOf(letter) < low || codeOf(letter) > high;
  for (let code = low; code <= Math.min(high, LAST_WITH_CASE); code++)
    range += casesOf(String.fromCodePoint(code)).filter(isOutside).join("");
  return range;
}

function memberInBothCases(member: string, first?: string, last?: string): string {
  if (first && last) return rangeInBothCases(member, first, last);
  return member.startsWith("[") ? member : casesOf(member).join("");
}

export function patternOf(search: string, isRegex: boolean): string {
  const pattern = isRegex ? search : search.replace(/[\\^$.*+?()[{|]/g, "\\$&");
  return pattern.replace(PIECES, (piece) => {
    if (piece.startsWith("\\")) return piece;
    if (piece.startsWith("[")) return piece.replace(MEMBERS, memberInBothCases);
    const cases = casesOf(piece);
    return cases.length > 1 ? `[${cases.join("")}]` : piece;
  });
}

/** For showing such a pattern. */
export function inOneCase(pattern: string): string {
  return pattern.replace(/\[(\p{Ll})\p{L}+\]/gu, (all, lower: string) =>
    all === `[${casesOf(lower).join("")}]` ? lower : all,
  );
}
