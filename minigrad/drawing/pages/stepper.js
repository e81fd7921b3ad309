// Replays the moments that stepper.py wrote down. Text is only ever set as text, never as HTML.
"use strict";
const byId = (id) => document.getElementById(id);
const [stage, sheet, slider, tip] = ["stage", "sheet", "slider", "tip"].map(byId);
const READABLE = 0.75; // the zoom at which stepping follows the marks of a large graph

// A show is a figure with its moments. Each mark notes when the passes first reach it.
function prepare(data, svg) {
  sheet.replaceChildren(svg);
  const find = (selector) => [...svg.querySelectorAll(selector)];
  const lines = (selector) => find(selector).flatMap((mark) => [...mark.querySelectorAll("text")]);
  const { width, height } = svg.viewBox.baseVal;
  Object.assign(svg.style, { width: `${width}px`, height: `${height}px` });

  for (const [selector, texts] of data.texts ?? []) {
    lines(selector).forEach((line, i) => write(line, texts[i]));
  }
  data.strokes?.forEach(([colour, width], j) => {
    for (const part of find(`.e${j} > :is(path, polygon)`)) {
      part.setAttribute("stroke", colour);
      part.setAttribute("stroke-width", width);
      if (part.tagName === "polygon") part.setAttribute("fill", colour);
    }
  });
  for (const label of find(".arrow.node")) bridge(label, find(`.edge.${label.classList[1]} > path`));
  const reached = new Map(), returned = new Map(), finals = new Map();
  const moments = data.moments.map((moment, k) => {
    const marks = moment.marks.flatMap(find);
    for (const mark of marks) {
      if (!reached.has(mark)) reached.set(mark, k);
      if (moment.phase === "backward" && !returned.has(mark)) returned.set(mark, k);
    }
    const texts = moment.texts.flatMap(([selector, i, text]) => {
      const line = lines(selector)[i];
      if (line && !finals.has(line)) finals.set(line, line.textContent);
      return line ? [[line, text ?? finals.get(line)]] : [];
    });
    return { ...moment, marks, texts };
  });
  for (const [selector, text] of data.tips) for (const mark of find(selector)) mark.tip ??= text;
  data.opens?.forEach((selector, i) => {
    for (const mark of find(selector)) (mark.opens ??= i), mark.classList.add("opens");
  });
  return { title: data.title, svg, width, height, moments, reached, returned, finals, now: 0 };
}

// An arrow has a gap for its gradient's number. This line closes it until the number is shown.
function bridge(label, [before, after]) {
  const from = before.getPointAtLength(before.getTotalLength()), to = after.getPointAtLength(0);
  const path = before.cloneNode();
  path.setAttribute("d", `M${from.x},${from.y} ${to.x},${to.y}`);
  path.classList.add("bridge");
  label.append(path);
}

function write(line, text) {
  if (line.textContent === text) return;
  if (line.getAttribute("text-anchor") !== "middle") {
    const box = line.getBBox(); // keep it centred, whatever its new length
    line.setAttribute("x", box.x + box.width / 2);
    line.setAttribute("text-anchor", "middle");
  }
  line.textContent = text;
}

// Stepping

const main = prepare(JSON.parse(byId("main").textContent), sheet.firstElementChild);
let show = main, timer = null;

function go(k) {
  const { moments, reached, returned, finals } = show, last = moments.length - 1;
  const now = (show.now = Math.min(Math.max(k, 0), last)), moment = moments[now];
  const lit = new Set(now ? moment.marks : []);
  for (const [mark, first] of reached) {
    mark.classList.toggle("pending", now < first);
    mark.classList.toggle("waiting", now < (returned.get(mark) ?? 0));
    mark.classList.toggle("lit", lit.has(mark));
  }
  const texts = new Map(now < last ? moments.slice(0, now + 1).flatMap((m) => m.texts) : []);
  const changed = new Map(now ? moment.texts : []);
  for (const [line, final] of finals) {
    write(line, texts.get(line) ?? final);
    line.classList.toggle("changed", changed.has(line));
  }
  for (const id of ["phase", "line", "remark"]) byId(id).textContent = moment[id];
  document.body.dataset.phase = moment.phase;
  Object.assign(slider, { max: last, value: now });
  byId("count").textContent = `${now} / ${last}`;
  if (now === last) pause();
  follow([...lit]);
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  if (timer) return pause();
  if (show.now === show.moments.length - 1) go(0);
  const stride = Math.ceil(show.moments.length / 1000); // any pass plays in a minute at most
  const delay = Math.min((60000 * stride) / show.moments.length, 1000);
  timer = setInterval(() => go(show.now + stride), delay);
  byId("play").textContent = "Pause";
}

function jump(k) {
  pause();
  go(k);
}

// Opening a time step

let insides, opened;

async function open(i) {
  if (!insides) {
    const bytes = Uint8Array.from(atob(byId("insides").textContent), (c) => c.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    insides = await new Response(stream).json();
  }
  if (!insides[i]) return;
  opened = i;
  byId("earlier").disabled = i === 0;
  byId("later").disabled = i === insides.length - 1;
  const figure = byId("figures").content.children[insides[i].figure - 1];
  enter(prepare(insides[i], document.importNode(figure, true)), Infinity);
}

function enter(next, k = next.now) {
  show = next;
  sheet.replaceChildren(show.svg);
  document.querySelector("header").hidden = show === main;
  byId("title").textContent = show.title;
  tip.hidden = true;
  fit();
  jump(k);
}

// Panning and zooming

let view, drag;

function place(x, y, zoom, chosen = true) {
  view = { x, y, zoom, chosen };
  sheet.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;
}

function fit(chosen = false) {
  const { clientWidth: width, clientHeight: height } = stage;
  const zoom = Math.min(width / show.width, height / show.height, 2) || 1;
  place((width - zoom * show.width) / 2, (height - zoom * show.height) / 2, zoom, chosen);
}

function zoomBy(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2, chosen = true) {
  const zoom = Math.min(Math.max(view.zoom * factor, 0.02), 10), ratio = zoom / view.zoom;
  place(x - (x - view.x) * ratio, y - (y - view.y) * ratio, zoom, chosen);
}

function follow([mark]) {
  if (!mark) return view.chosen || fit();
  const small = !view.chosen && view.zoom < READABLE - 0.1 && mark.matches(".arrow, .box");
  if (small) zoomBy(READABLE / view.zoom, 0, 0, false);
  const box = mark.getBoundingClientRect(), frame = stage.getBoundingClientRect();
  const shift = (low, high) => {
    const seen = !small && box[low] >= frame[low] && box[high] <= frame[high];
    return seen ? 0 : (frame[low] + frame[high] - box[low] - box[high]) / 2;
  };
  place(view.x + shift("left", "right"), view.y + shift("top", "bottom"), view.zoom, view.chosen);
}

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  const y = event.clientY - stage.getBoundingClientRect().top;
  zoomBy(Math.exp(-Math.min(Math.max(event.deltaY, -100), 100) / 400), event.clientX, y);
}, { passive: false });
stage.onpointerdown = (event) => (drag = { x: event.clientX, y: event.clientY, from: view });
stage.onpointerleave = () => (tip.hidden = true);
stage.onpointermove = (event) => {
  const [dx, dy] = drag ? [event.clientX - drag.x, event.clientY - drag.y] : [0, 0];
  if (event.buttons && drag && (drag.moved ||= Math.hypot(dx, dy) > 4)) {
    place(drag.from.x + dx, drag.from.y + dy, view.zoom);
  }
  tip.textContent = (!event.buttons && event.target.closest(".node, .edge")?.tip) || "";
  tip.hidden = !tip.textContent;
  tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${Math.max(Math.min(event.clientY + 18, innerHeight - tip.offsetHeight), 0)}px`;
};
stage.onclick = (event) => {
  const mark = event.target.closest(".opens");
  if (mark && !drag?.moved) open(mark.opens);
};
new ResizeObserver(() => view.chosen || fit()).observe(stage);

// Buttons and keys

const actions = {
  first: [() => jump(0), "Home"],
  previous: [() => jump(show.now - 1), "ArrowLeft"],
  play: [play, " "],
  next: [() => jump(show.now + 1), "ArrowRight"],
  last: [() => jump(Infinity), "End"],
  out: [() => zoomBy(0.8), "-"],
  in: [() => zoomBy(1.25), "+", "="],
  fit: [() => fit(true), "0"],
  close: [() => enter(main), "Escape"],
  earlier: [() => open(opened - 1)],
  later: [() => open(opened + 1)],
};
for (const [id, [action]] of Object.entries(actions)) {
  byId(id).onclick = (event) => {
    if (event.detail) event.target.blur(); // after a mouse click, Space still means play
    action();
  };
}
slider.oninput = () => jump(Number(slider.value));
document.onkeydown = (event) => {
  const [action] = Object.values(actions).find((keys) => keys.includes(event.key)) ?? [];
  const presses = event.key === " " && event.target.matches("button");
  if (!action || presses || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
enter(main);
