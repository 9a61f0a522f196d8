// What the interactive pages need.
"use strict";

const CHUNK_BYTES = 16;
const LINE_BYTES = 128; // once across the banks

class InputError extends Error {}

const byId = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const ceilDiv = (a, b) => Math.ceil(a / b);
const withCommas = (number) => number.toLocaleString("en-US");
const lineOf = (offset) => Math.floor(offset / LINE_BYTES);

// Applied twice, it gives the first offset back.
function swizzled(offset, swizzle) {
  return swizzle === 0
    ? offset
    : offset ^ ((lineOf(offset) % (swizzle / CHUNK_BYTES)) * CHUNK_BYTES);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function html(name, attributes, ...children) {
  return fill(document.createElement(name), attributes, children);
}

function svg(name, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

// Calls `draw` with the form's values now and after each change, and shows what it refuses.
function explore(draw) {
  const form = byId("settings");
  function update() {
    let message = "";
    try {
      draw(Object.fromEntries(new FormData(form)));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      message = error.message;
    }
    byId("message").textContent = message;
    byId("answer").hidden = message !== "";
  }
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  // A preset names the fields that differ from the form's first state.
  for (const preset of form.querySelectorAll(".presets button:not([id])")) {
    preset.addEventListener("click", () => {
      form.reset();
      for (const [name, value] of new URLSearchParams(preset.value))
        form.elements[name].value = value;
      update();
    });
  }
  update();
}
