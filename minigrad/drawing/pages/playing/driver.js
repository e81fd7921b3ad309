// Shares the browser's time between training and drawing.

const SLICE = 4; // milliseconds of training before the browser gets a turn
const FRAME = 25; // milliseconds between two drawings, while training

export class Driver {
  isPlaying = false;
  /** Steps a second. */
  speed = Infinity;
  /** How many times the page has been drawn. */
  frames = 0;
  #owed = 0; // steps
  #clock = 0;
  #due = 0; // when to draw next
  #willDraw = false;
  #willTrain = false;
  // A message comes back at once, where a timer would wait for 4 ms.
  #channel = new MessageChannel();

  /**
   * @param {() => boolean} step Trains once, and says whether to go on.
   * @param {() => void} draw
   */
  constructor(step, draw) {
    this.step = step;
    this.draw = draw;
    this.#channel.port1.onmessage = () => this.#train();
  }

  play() {
    [this.isPlaying, this.#owed, this.#clock] = [true, 1, performance.now()];
    if (!this.#willTrain) this.#train();
    this.redraw();
  }

  pause() {
    this.isPlaying = false;
    this.redraw();
  }

  #train() {
    this.#willTrain = false;
    if (!this.isPlaying) return;
    const now = performance.now();
    const earned = ((now - this.#clock + 1e-6) * this.speed) / 1000;
    // A slow moment is not made up for later.
    [this.#owed, this.#clock] = [Math.min(this.#owed + earned, 1 + this.speed / 10), now];
    for (; this.#owed >= 1 && performance.now() < now + SLICE; this.#owed--) {
      if (!this.step()) return this.pause();
      this.redraw();
    }
    this.#willTrain = true;
    if (this.#owed >= 1) this.#channel.port2.postMessage(0);
    else setTimeout(() => this.#train(), SLICE);
  }

  /** Draw soon. Many requests make one drawing. */
  redraw() {
    if (this.#willDraw) return;
    this.#willDraw = true;
    requestAnimationFrame((now) => {
      this.#willDraw = false;
      if (this.isPlaying && now < this.#due) return this.redraw();
      this.#due = Math.max(this.#due + FRAME, now);
      this.frames++;
      this.draw();
    });
  }
}

/** Lets a job that is slow, or that is best seen at rest, run less often than every frame. */
export class Pace {
  #next = 0;

  /** @param {number} rest The least milliseconds between two runs. */
  constructor(rest = 0) {
    this.rest = rest;
  }

  /**
   * @param {() => void} job
   * @param {boolean} mayWait
   */
  run(job, mayWait) {
    const start = performance.now();
    if (mayWait && start < this.#next) return;
    job();
    this.#next = start + Math.max(this.rest, 15 * (performance.now() - start));
  }
}
