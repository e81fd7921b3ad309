// Goes through a page with Next, and lists what a reader would find wrong. `least` is in pixels.
async ({ least, stride }) => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);
  const box = (element) => element.getBoundingClientRect();
  const shows = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  const within = (a, b) =>
    a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
  const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  const meet = (a, b, slack) => shared(a, b, "left", "right") > 1 && shared(a, b, "top", "bottom") > slack;
  const faults = new Set();

  // Spaces at either end of a figure's text cover nothing.
  function ink(element) {
    const { x, y, width, height } = box(element), text = element.textContent;
    if (!element.matches("text") || text === text.trim()) return box(element);
    const upTo = (n) => (n && width * element.getSubStringLength(0, n)) / element.getComputedTextLength();
    const start = upTo(text.length - text.trimStart().length);
    return new DOMRect(x + start, y, upTo(text.trimEnd().length) - start, height);
  }

  function overlaps(elements, slack) {
    const boxes = elements.map(ink);
    boxes.forEach((a, i) => boxes.slice(0, i).forEach((b, j) => {
      if (meet(a, b, slack * a.height)) faults.add(`overlap: ${elements[i].textContent} | ${elements[j].textContent}`);
    }));
  }

  function audit() {
    const line = one("#line").textContent, stage = box(one("#stage"));
    const texts = all("#stage text, #pins text").filter((text) => text.textContent.trim() && shows(text));
    for (const text of texts) {
      const size = parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
      const scale = box(text.closest("svg")).width / text.closest("svg").viewBox.baseVal.width;
      if (Math.min(size, text.getAttribute("font-size") * scale) < least) faults.add(`small: ${text.textContent}`);
    }
    const seen = texts.filter((text) => within(box(text), box(text.closest("#stage, #pins"))));
    overlaps(seen, 0.3);

    const controls = all("header button, nav :is(button, input, select, output), #title, #phase, #line, #remark")
      .filter((element) => shows(element) && box(element).height);
    overlaps([...controls, one("#stage")], 0.05);
    for (const element of controls) {
      const bar = element.closest("header, nav, #caption");
      const isCut = !within(box(element), box(bar)) || !within(box(bar), new DOMRect(0, 0, innerWidth, innerHeight));
      if (isCut || element.scrollWidth > element.clientWidth + 1) faults.add(`cut off: ${element.id} at ${line}`);
    }

    if (one("#stage .graph") && ["forward", "backward"].includes(one("#phase").textContent)) {
      if (!all("#stage .lit").some((mark) => shows(mark) && meet(box(mark), stage, 1))) faults.add(`nothing lit: ${line}`);
    }
    // A name that the caption and the figure both have, with its step's number or without.
    const words = (text) => text.split(/[\s=(),.:;²ᵀ‖]+|∂\w*\/∂/);
    const labels = one("#stage .graph") ? all("#stage .box text:first-of-type") : texts;
    const said = words(`${line} ${line.replace(/[₀-₉]/g, "")}`).filter((word) => /\p{L}/u.test(word));
    for (const name of labels.map((text) => text.textContent).filter((name) => said.includes(name))) {
      if (!seen.some((text) => text.textContent === name)) faults.add(`out of view: ${name} in ${line}`);
    }
  }

  const slider = one("#slider");
  for (let moment = 0; moment <= slider.max; moment += stride) {
    slider.value = moment;
    slider.dispatchEvent(new Event("input"));
    audit();
  }
  return [...faults];
}
