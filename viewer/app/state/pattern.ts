// A search ignores case and a transform's pattern does not, so a search becomes a pattern with both cases.

// An escape, a bracket expression or a letter.
const PIECES = /\\.|\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|[a-z]/gi;

function inBothCases(letters: string): string {
  return letters.toLowerCase() + letters.toUpperCase();
}

export function patternOf(search: string, isRegex: boolean): string {
  const pattern = isRegex ? search : search.replace(/[\\^$.*+?()[{|]/g, "\\$&");
  return pattern.replace(PIECES, (piece) => {
    if (piece.length === 1) return `[${inBothCases(piece)}]`;
    if (piece.startsWith("\\")) return piece;
    return piece.replace(/\[:\w+:\]|[a-z]-[a-z]|[a-z]/gi, (part) => (part.startsWith("[") ? part : inBothCases(part)));
  });
}

/** For showing such a pattern. */
export function inOneCase(pattern: string): string {
  return pattern.replace(/\[([a-z])([A-Z])\]/g, (both, lower: string, upper) =>
    lower.toUpperCase() === upper ? lower : both,
  );
}
