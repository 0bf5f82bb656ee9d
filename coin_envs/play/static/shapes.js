// Turns a drawing's shapes into SVG.

const CAPITAL_HEIGHT = 0.72;

export function svg(tag, attributes = {}, children = []) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const centre = ({ x, y, width, height }) => [x + width / 2, y + height / 2];

const paint = ({ colour, outline }) =>
  outline ? { fill: "none", stroke: colour, "stroke-width": outline } : { fill: colour };

const MAKERS = {
  box: (box) =>
    svg("rect", {
      x: box.x + box.outline / 2,
      y: box.y + box.outline / 2,
      width: box.width - box.outline,
      height: box.height - box.outline,
      rx: box.radius,
      "shape-rendering": box.radius ? "auto" : "crispEdges",
      ...paint(box),
    }),
  disc: (disc) => svg("circle", { cx: disc.x, cy: disc.y, r: disc.radius - disc.outline / 2, ...paint(disc) }),
  polygon: (polygon) => svg("polygon", { points: polygon.points.join(" "), ...paint(polygon) }),
  text: ({ x, y, text, size, colour, anchor }) =>
    svg("text", { x, y: y + (size * CAPITAL_HEIGHT) / 2, "font-size": size, fill: colour, "text-anchor": anchor }, [text]),
  piece: ({ key, x, y, shapes }) =>
    svg("g", { transform: `translate(${x} ${y})` }, [svg("g", { "data-piece": key }, shapes.map(shape))]),
};

export const shape = (described) => MAKERS[described.kind](described);

/** Show a drawing in an <svg> element, as the contents of its first <g>. */
export function paintDrawing(canvas, drawing) {
  canvas.setAttribute("viewBox", `0 0 ${drawing.width} ${drawing.height}`);
  canvas.querySelector("g").replaceChildren(...drawing.shapes.map(shape));
}
