// Swizzles and banks, as in steps/03_wgmma/layout.cuh and common/emulator/warp_requests.cpp.
"use strict";

const LANES = 32;
const BANKS = 32;
const WORD_BYTES = 4;
const FEWEST_LINES = 8;

// The pictures' sizes: a word's cell, and the margin that holds the labels.
const CELL_WIDTH = 24;
const CELL_HEIGHT = 17;
const MARGIN = 80;

// The row, the byte in it and the number of bytes that a lane touches.
const ACCESSES = {
  row: (lane, rowBytes) => {
    const offset = lane * WORD_BYTES;
    return { row: Math.floor(offset / rowBytes), byte: offset % rowBytes, bytes: WORD_BYTES };
  },
  column: (lane) => ({ row: lane, byte: 0, bytes: WORD_BYTES }),
  chunks: (lane) => ({ row: lane, byte: 0, bytes: CHUNK_BYTES }),
  // Four lanes share a row of the accumulator.
  accumulator: (lane) => ({ row: lane >> 2, byte: (lane % 4) * WORD_BYTES, bytes: WORD_BYTES }),
};

const bankOf = (offset) => (offset % LINE_BYTES) / WORD_BYTES;

function placeLanes(access, swizzle, rowBytes) {
  return range(LANES).map((lane) => {
    const { row, byte, bytes } = ACCESSES[access](lane, rowBytes);
    const offset = swizzled(row * rowBytes + byte, swizzle);
    const banks = range(bytes / WORD_BYTES).map((word) => bankOf(offset) + word);
    return { lane, row, byte, bytes, offset, banks };
  });
}

// The banks serve as many lanes at a time as fill them once. No two lanes here share a word.
function groupLanes(lanes) {
  const size = LINE_BYTES / lanes[0].bytes;
  return range(LANES / size).map((group) => {
    const banks = lanes.slice(group * size, (group + 1) * size).flatMap((lane) => lane.banks);
    const words = range(BANKS).map((bank) => banks.filter((used) => used === bank).length);
    return { name: `lanes ${group * size}–${(group + 1) * size - 1}`, words };
  });
}

// Line -1 holds the banks' numbers.
function cell(line, bank, words, kind, label = "") {
  const [x, y] = [MARGIN + bank * CELL_WIDTH, (line + 1) * CELL_HEIGHT];
  const [width, height] = [words * CELL_WIDTH, CELL_HEIGHT];
  const text = svg("text", { x: x + width / 2, y: y + height / 2 }, label);
  return svg("g", { class: kind }, svg("rect", { x, y, width, height, rx: 2 }), text);
}

function drawGrid(id, lineNames, cells) {
  const name = (text, index) =>
    svg("text", { x: MARGIN - 8, y: (index + 0.5) * CELL_HEIGHT, class: "name" }, text);
  const numbers = range(BANKS).map((bank) => cell(-1, bank, 1, "number", bank));
  const size = [MARGIN + BANKS * CELL_WIDTH, (lineNames.length + 1) * CELL_HEIGHT];
  byId(id).setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  byId(id).replaceChildren(...["bank", ...lineNames].map(name), ...numbers, ...cells);
}

function drawDemand(groups) {
  const kind = (words) => (words === 0 ? "later" : words === 1 ? "now" : "conflict");
  const cells = groups.flatMap((group, line) =>
    group.words.map((words, bank) => cell(line, bank, 1, kind(words), words || "")),
  );
  drawGrid(
    "demand",
    groups.map((group) => group.name),
    cells,
  );
}

function drawMemory(lanes, swizzle, rowBytes) {
  const lines = Math.max(FEWEST_LINES, ...lanes.map((lane) => lineOf(lane.offset) + 1));
  const chunks = range((lines * LINE_BYTES) / CHUNK_BYTES).map((index) => {
    const offset = index * CHUNK_BYTES;
    const chunk = cell(lineOf(offset), bankOf(offset), CHUNK_BYTES / WORD_BYTES, "chunk");
    chunk.style.setProperty("--chunk", (swizzled(offset, swizzle) % rowBytes) / CHUNK_BYTES);
    return chunk;
  });
  const accesses = lanes.map(({ lane, offset, banks }) =>
    cell(lineOf(offset), banks[0], banks.length, "now", lane),
  );
  const names = range(lines).map((line) => `byte ${line * LINE_BYTES}`);
  drawGrid("memory", names, [...chunks, ...accesses]);
}

function tableRow({ lane, row, byte, offset, banks }) {
  const cells = [lane, row, byte, offset, banks.join(", ")].map((text) => html("td", {}, text));
  return html("tr", {}, ...cells);
}

explore((fields) => {
  const swizzle = Number(fields.swizzle);
  const rowBytes = swizzle || LINE_BYTES;
  const lanes = placeLanes(fields.access, swizzle, rowBytes);
  const groups = groupLanes(lanes);
  const passes = groups.reduce((sum, group) => sum + Math.max(...group.words), 0);
  byId("conflicts").textContent = passes - groups.length;
  byId("passes").textContent = passes;
  byId("fewest").textContent = groups.length;
  byId("used").textContent = new Set(lanes.flatMap((lane) => lane.banks)).size;
  drawDemand(groups);
  drawMemory(lanes, swizzle, rowBytes);
  byId("lanes").replaceChildren(...lanes.map(tableRow));
});
