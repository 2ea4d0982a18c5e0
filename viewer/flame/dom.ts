// Making elements in a document that is SVG, not HTML. Strings become text, never markup.

type Attributes = Record<string, string | number>;
type Child = Node | string;

function make(namespace: string, tag: string, attributes: Attributes, children: Child[]): Element {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return make("http://www.w3.org/1999/xhtml", tag, attributes, children) as HTMLElementTagNameMap[Tag];
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): SVGElementTagNameMap[Tag] {
  return make("http://www.w3.org/2000/svg", tag, attributes, children) as SVGElementTagNameMap[Tag];
}

/** A small square in the colour of a kind of frame. */
export function swatch(style: string): SVGSVGElement {
  const square = svg("rect", { width: 12, height: 12, rx: 3 });
  return svg("svg", { class: "swatch", width: 12, height: 12 }, svg("g", { class: style }, square));
}
