// Replays the RECORDINGS that website/hooks/recordings.py makes. Nothing is simulated here.
"use strict";

const PRODUCER_WARP = 4;

const nameOf = (warp) => (warp === PRODUCER_WARP ? "the producer" : `consumer ${warp}`);

const SENTENCES = {
  init: () => "The barriers are set up. Each is in phase 0, and lacks all its arrivals.",
  copy: (who, barrier) => `${who} starts a copy, which will report to ${barrier}.`,
  land: (_, barrier) => `A copy lands, and ${barrier} counts its bytes.`,
  arrive: (who, barrier) => `${who} arrives on ${barrier}.`,
  block: (who, barrier, phase) => `${who} waits for the end of phase ${phase} of ${barrier}.`,
  complete: (_, barrier, phase) =>
    `${barrier} has all its arrivals and bytes. Phase ${phase - 1} ends, and phase ${phase} begins.`,
  pass: (who, barrier, phase) =>
    phase === 0
      ? `${who} passes ${barrier} at once: a fresh barrier acts as if a phase had just ended.`
      : `${who} passes ${barrier}, because its phase ${phase - 1} is over.`,
};

function sentence({ what, warp, barrier, phase }) {
  return SENTENCES[what](
    nameOf(warp).replace(/./, (first) => first.toUpperCase()),
    barrier,
    phase,
  );
}

// Each barrier's last event, with what the earlier ones add to it.
function replay(events) {
  const barriers = new Map();
  for (const event of events) {
    const fresh = { arrivals: event.missing_arrivals, copies: 0, waiting: new Set() };
    const state = { ...(barriers.get(event.barrier) ?? fresh), ...event };
    state.copies += { copy: 1, land: -1 }[event.what] ?? 0;
    if (event.what === "block") state.waiting.add(event.warp);
    if (event.what === "pass") state.waiting.delete(event.warp);
    barriers.set(event.barrier, state);
  }
  return [...barriers.values()];
}

function tableRow(state, current) {
  const cells = [
    state.barrier,
    `${state.phase}, parity ${state.phase % 2}`,
    `${state.arrivals - state.missing_arrivals} of ${state.arrivals}`,
    `${withCommas(state.landed_bytes)} of ${withCommas(state.expected_bytes)}`,
    state.copies,
    [...state.waiting].sort().map(nameOf).join(", "),
  ];
  const kind = state.barrier === current.barrier && current.what !== "init" ? "current" : "";
  return html("tr", { class: kind }, ...cells.map((text) => html("td", {}, text)));
}

const slider = byId("event");
for (const [id, distance] of Object.entries({ back: -1, next: 1, end: Infinity })) {
  byId(id).addEventListener("click", () => {
    slider.value = Math.min(slider.valueAsNumber + distance, Number(slider.max));
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

explore((fields) => {
  const { events, failure, removed } = RECORDINGS[fields.removed];
  const setUp = events.filter((event) => event.what === "init").length;
  slider.max = events.length - setUp;
  const past = events.slice(0, setUp + slider.valueAsNumber);
  byId("removed").textContent = removed;
  byId("position").textContent = `Event ${slider.value} of ${slider.max}`;
  byId("happened").textContent = sentence(past.at(-1));
  byId("barriers").replaceChildren(...replay(past).map((state) => tableRow(state, past.at(-1))));
  const verdict = failure || "The kernel ends, and its result is right.";
  byId("verdict").textContent = past.length === events.length ? verdict : "";
});
