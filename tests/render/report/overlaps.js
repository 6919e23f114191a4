// What is wrong with the visible pictures of a page: a label that leaves its picture, or that
// touches another label, the edge of a box, or a ribbon.
() => {
  const faults = [];
  // A line's box holds room for accents and descenders, which neighbouring lines may share.
  const ink = (text) => {
    const { left, right, top, bottom, width, height } = text.getBoundingClientRect();
    const spare = height > width * 2 && text.textContent.length > 2 ? 0 : height / 5;
    return { left, right, top: top + spare, bottom: bottom - spare };
  };
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const within = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
  const crosses = (ribbon, { left, right, top, bottom }) => {
    if (!meet(ribbon.getBoundingClientRect(), { left: left - 20, right: right + 20, top: top - 20, bottom: bottom + 20 })) return false;
    const toPicture = ribbon.getScreenCTM().inverse();
    const points = [left, (left + right) / 2, right].flatMap((x) => [top, bottom].map((y) => new DOMPoint(x, y)));
    return points.some((point) => ribbon.isPointInStroke(point.matrixTransform(toPicture)));
  };
  for (const svg of document.querySelectorAll("svg")) {
    if (!svg.checkVisibility()) continue;
    const frame = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll("text")].map((text) => [text.textContent, ink(text)]);
    const boxes = [...svg.querySelectorAll("g rect:not(clipPath *)")].map((box) => box.getBoundingClientRect());
    const ribbons = [...svg.querySelectorAll("[data-nodes] > title + path")];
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
