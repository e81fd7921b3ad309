// The page of an exercise: its Check and Reveal buttons. teaching/exercises/page.py writes its HTML.

import { byId, setText } from "../shared/dom.js";
import { Marker, workOut } from "./marker.js";
import { read } from "./typed.js";

/** @type {import("./marker.js").Data} */
const data = JSON.parse(byId("data").textContent);
const entries = data.steps.flat().map((place) => data.terms[place]);
const boxes = [...document.querySelectorAll("input")];
const sections = [...document.querySelectorAll("section")];

/** A mark for each box. */
function marks() {
  const given = new Map();
  for (const [i, box] of boxes.entries()) {
    const x = read(box.value);
    if (x) given.set(entries[i], x);
  }
  const marker = new Marker(data, given);
  return boxes.map((box, i) => {
    const mark = marker.mark(entries[i]);
    if (given.has(entries[i]) || !box.value.trim()) return mark;
    return { verdict: "wrong", comment: `'${box.value}' cannot be read as a number.` };
  });
}

function check() {
  const found = marks();
  for (const [i, box] of boxes.entries()) box.ariaInvalid = String(found[i].verdict === "wrong");
  const ranks = Object.keys(data.verdicts);
  for (const [i, section] of sections.entries()) {
    const worst = found
      .splice(0, data.steps[i].length)
      .reduce((a, b) => (ranks.indexOf(b.verdict) > ranks.indexOf(a.verdict) ? b : a));
    section.dataset.verdict = worst.verdict;
    setText(section.getElementsByClassName("comment")[0], worst.comment);
  }
  summarise();
}

function summarise() {
  const verdicts = sections.map((section) => section.dataset.verdict);
  const earned = verdicts.filter((x) => x === "right" || x === "follows").length;
  const first = sections[verdicts.indexOf("wrong")];
  const end = first ? `The first wrong step is ${first.dataset.symbol}.` : "Nothing is wrong.";
  setText(byId("result"), `${earned} of ${sections.length} steps earn their mark. ${end}`);
  first?.scrollIntoView({ block: "nearest" });
}

function reveal() {
  const [next, ...later] = document.querySelectorAll(".working[hidden]");
  next.removeAttribute("hidden");
  next.scrollIntoView({ block: "nearest" });
  if (!later.length) {
    byId("reveal").setAttribute("disabled", "");
    document.getElementById("figure")?.removeAttribute("hidden");
  }
}

workOut(data.terms);
byId("check").addEventListener("click", check);
document.getElementById("reveal")?.addEventListener("click", reveal);
for (const box of boxes)
  box.addEventListener("keydown", (event) => event.key === "Enter" && check());
