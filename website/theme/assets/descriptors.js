// A wgmma's descriptor, as common/emulator/descriptor.h reads it.
"use strict";

const ROWS = 16;
const PATTERN_ROWS = 8;
const ROW_BYTES = [0, 128, 64, 32]; // by the swizzle's code
const FIELDS = {
  start: { title: "Start", first: 0, width: 14, unit: CHUNK_BYTES },
  leading: { title: "Leading offset", first: 16, width: 14, unit: CHUNK_BYTES },
  stride: { title: "Stride", first: 32, width: 14, unit: CHUNK_BYTES },
  base: { title: "Base offset", first: 49, width: 3, unit: LINE_BYTES },
  swizzle: { title: "Swizzle", first: 62, width: 2, unit: 1 },
};

// The picture's sizes: a chunk's cell, and the margin that holds the labels.
const CELL_WIDTH = 90;
const CELL_HEIGHT = 18;
const MARGIN = 90;

function parse(text, { title, width, unit }) {
  const most = (2 ** width - 1) * unit;
  if (/^\d+$/.test(text) && text % unit === 0 && text <= most) return Number(text);
  throw new InputError(`${title} must be a multiple of ${unit} from 0 to ${withCommas(most)}.`);
}

function addressOf({ start, leading, stride, base, swizzle }, row, k) {
  const rowBytes = ROW_BYTES[swizzle];
  const group = start + Math.floor(row / PATTERN_ROWS) * stride;
  const within = row % PATTERN_ROWS;
  if (rowBytes === 0) return group + within * CHUNK_BYTES + (k / CHUNK_BYTES) * leading;
  return swizzled((group + within * rowBytes + k - base) >>> 0, rowBytes) + base;
}

function drawChunks(chunks) {
  const lines = [...new Set(chunks.map(({ address }) => lineOf(address)))].sort((a, b) => a - b);
  function cell(address, kind, label = "") {
    const x = MARGIN + ((address % LINE_BYTES) / CHUNK_BYTES) * CELL_WIDTH;
    const y = lines.indexOf(lineOf(address)) * CELL_HEIGHT;
    const box = svg("rect", { x, y, width: CELL_WIDTH, height: CELL_HEIGHT, rx: 2 });
    const text = svg("text", { x: x + CELL_WIDTH / 2, y: y + CELL_HEIGHT / 2 }, label);
    return svg("g", { class: kind, "data-address": address }, box, text);
  }
  const grid = lines.flatMap((line, index) => [
    svg(
      "text",
      { x: MARGIN - 8, y: (index + 0.5) * CELL_HEIGHT, class: "name" },
      line * LINE_BYTES,
    ),
    ...range(LINE_BYTES / CHUNK_BYTES).map((i) =>
      cell(line * LINE_BYTES + i * CHUNK_BYTES, "later"),
    ),
  ]);
  const read = chunks.map(({ row, k, address }) => cell(address, "now", `row ${row}, K ${k}`));
  const width = MARGIN + (LINE_BYTES / CHUNK_BYTES) * CELL_WIDTH;
  byId("memory").setAttribute("viewBox", `0 0 ${width} ${lines.length * CELL_HEIGHT}`);
  byId("memory").replaceChildren(...grid, ...read);
}

explore((texts) => {
  const fields = {};
  let bits = 0n;
  const parts = Object.entries(FIELDS).map(([name, field]) => {
    fields[name] = parse(texts[name], field);
    const held = fields[name] / field.unit;
    bits |= BigInt(held) << BigInt(field.first);
    const cells = [field.title, `${field.first} to ${field.first + field.width - 1}`, held];
    return html("tr", {}, ...cells.map((text) => html("td", {}, text)));
  });
  if (fields.base > fields.start) throw new InputError("The base offset lies beyond the start.");
  const chunks = range(ROWS).flatMap((row) =>
    [0, CHUNK_BYTES].map((k) => ({ row, k, address: addressOf(fields, row, k) })),
  );
  const repeats = chunks.length - new Set(chunks.map(({ address }) => address)).size;
  byId("bits").textContent = `0x${bits.toString(16).padStart(16, "0")}`;
  byId("parts").replaceChildren(...parts);
  byId("overlap").textContent = repeats ? `${repeats} of these reads repeat an earlier one.` : "";
  drawChunks(chunks);
});
