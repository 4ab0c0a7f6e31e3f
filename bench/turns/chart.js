const [LABELS, PANEL, BAR, ROW, TOP] = [120, 240, 180, 28, 44];

/** An SVG of bars, with a row for each name and a panel for each series. The first name stands out. */
export function chart(names, series) {
  const [width, height] = [LABELS + series.length * PANEL, TOP + names.length * ROW + 12];
  const text = (x, row, words, more = "") => `<text x="${x}" y="${TOP + row * ROW + 15}"${more}>${words}</text>`;
  const panel = ({ title, values }, index) => {
    const x = LABELS + index * PANEL;
    const bar = (value, row) => {
      const length = Math.round((BAR * value) / Math.max(...values));
      const fill = row === 0 ? "#0b6bcb" : "#9aa4b1";
      const figure = text(x + length + 6, row, value.toFixed(value < 100 ? 1 : 0));
      return `<rect x="${x}" y="${TOP + row * ROW}" width="${length}" height="20" fill="${fill}"/>${figure}`;
    };
    return [text(x, -1, title, ' font-weight="bold"'), ...values.map(bar)];
  };
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-family="sans-serif" font-size="13" fill="#1c2430">`,
    `<title>${names.join(", ")}: shorter bars are better</title>`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    ...names.map((name, row) => text(12, row, name)),
    ...series.flatMap(panel),
    "</svg>\n",
  ].join("\n");
}
