// What is wrong with the visible pictures of a page: a label that leaves its picture, or that
// touches another label, the edge of a box, or a ribbon.
() => {
  const faults = [];
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const within = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
  for (const svg of document.querySelectorAll("svg")) {
    if (!svg.checkVisibility()) continue;
    // All is measured in the picture's own units: browsers differ in what they give of the screen.
    const toPicture = (part) =>
      part === svg ? svg.createSVGMatrix() : toPicture(part.parentNode).multiply(part.transform.baseVal.consolidate()?.matrix ?? svg.createSVGMatrix());
    const edges = (part) => {
      const { x, y, width, height } = part.getBBox();
      const [a, b] = [[x, y], [x + width, y + height]].map((at) => new DOMPoint(...at).matrixTransform(toPicture(part)));
      return { left: Math.min(a.x, b.x), right: Math.max(a.x, b.x), top: Math.min(a.y, b.y), bottom: Math.max(a.y, b.y) };
    };
    // A line's box holds room for accents and descenders, which neighbouring lines may share.
    const ink = (text) => {
      const { left, right, top, bottom } = edges(text);
      const spare = Math.abs(toPicture(text).b) > 0.5 ? 0 : (bottom - top) / 5;
      return { left, right, top: top + spare, bottom: bottom - spare };
    };
    const crosses = (ribbon, { left, right, top, bottom }) => {
      if (!meet(ribbon.edges, { left: left - 20, right: right + 20, top: top - 20, bottom: bottom + 20 })) return false;
      const points = [left, (left + right) / 2, right].flatMap((x) => [top, bottom].map((y) => new DOMPoint(x, y)));
      return points.some((point) => ribbon.path.isPointInStroke(point.matrixTransform(toPicture(ribbon.path).inverse())));
    };
    const frame = { left: 0, top: 0, right: svg.viewBox.baseVal.width, bottom: svg.viewBox.baseVal.height };
    const labels = [...svg.querySelectorAll("text")].map((text) => [text.textContent, ink(text)]);
    const boxes = [...svg.querySelectorAll("g rect:not(clipPath *)")].map(edges);
    const ribbons = [...svg.querySelectorAll("[data-nodes] > title + path")].map((path) => ({ path, edges: edges(path) }));
    labels.forEach(([words, box], place) => {
      if (!within(box, frame)) faults.push(`${words} leaves the picture`);
      for (const [other, otherBox] of labels.slice(0, place)) {
        if (meet(box, otherBox)) faults.push(`${words} touches ${other}`);
      }
      const touched = boxes.filter((other) => meet(box, other));
      if (touched.some((other) => !within(box, other))) faults.push(`${words} crosses a box`);
      if (!touched.length && ribbons.some((ribbon) => crosses(ribbon, box))) faults.push(`${words} crosses a ribbon`);
    });
  }
  return faults;
}
