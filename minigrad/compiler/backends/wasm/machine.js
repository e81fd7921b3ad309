// Loads what `bundle` in bundling.py made, and runs its programs.

/**
 * @typedef {Float32Array | Float64Array | Int8Array | Int16Array | Int32Array | Uint8Array
 *   | Uint16Array | Uint32Array} Numbers
 * @typedef {{values: Numbers, shape: number[]}} Tensor A view of the machine's memory, row by
 *   row. The values of a 64-bit integer type are really a BigInt64Array or a BigUint64Array.
 * @typedef {{type: keyof typeof ARRAYS, shape: number[], address: number}} Place
 * @typedef {{object?: {[key: string]: Form}, array?: Form[], output?: number, plain?: unknown}} Form
 * @typedef {keyof typeof REASONS} Reason
 */

/**
 * @typedef {object} Bundle
 * @property {string} code
 * @property {string} image
 * @property {{stack: number, image: number, stateBytes: number, size: number}} memory
 * @property {Reason[][]} checks
 * @property {Record<string, {entry: string, inputs: Place[], outputs: Place[], form: Form}>} programs
 * @property {Record<string, Place>} variables
 */

/**
 * @typedef {object} Program
 * @property {Tensor[]} inputs Fill these, and then call `run`.
 * @property {any} result What the function returned. Each run fills the same Tensors again.
 * @property {() => any} run Returns `result`, or throws a GuardError.
 */

/**
 * @typedef {object} Machine
 * @property {Record<string, Program>} programs
 * @property {Record<string, Tensor>} variables
 * @property {number} stateBytes The length of a snapshot.
 * @property {(into?: Uint8Array) => Uint8Array} snapshot A copy of all the Variables.
 * @property {(saved: Uint8Array) => void} restore
 * @property {() => void} reset Gives all the Variables the values that they had in Python.
 */

const PAGE = 65536; // bytes

const ARRAYS = {
  bool: Uint8Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};

const REASONS = {
  nonfinite: "a number became NaN or infinite",
  index: "an index was out of range",
  branch: "a test of some values went the other way than it did in Python",
};

/**
 * The functions of C's library that the kernels call.
 * @type {Record<string, (x: number, y: number) => number>}
 */
const LIBRARY = {
  cos: Math.cos,
  fmod: (x, y) => x % y,
  log10: Math.log10,
  pow: (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
  sin: Math.sin,
  tan: Math.tan,
};

/** A program met values for which it does not hold. No Variable has changed. */
export class GuardError extends Error {
  /**
   * @param {string} program
   * @param {Reason[]} reasons At least one of these is the cause.
   */
  constructor(program, reasons) {
    super(`"${program}" stopped, because ${reasons.map((x) => REASONS[x]).join(", or ")}.`);
    this.name = "GuardError";
    this.reasons = reasons;
  }
}

/**
 * The bytes that `packed` in bundling.py was given.
 * @param {string} text
 */
export function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).arrayBuffer();
}

/**
 * @param {Bundle} bundle
 * @returns {Promise<Machine>}
 */
export async function load(bundle) {
  const [code, image] = await Promise.all([unpacked(bundle.code), unpacked(bundle.image)]);
  const { stack, stateBytes, size } = bundle.memory;
  const pages = Math.ceil(size / PAGE);
  const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  new Uint8Array(memory.buffer).set(new Uint8Array(image), bundle.memory.image);
  const { instance } = await WebAssembly.instantiate(code, { env: imports(memory, stack) });

  /** @type {(place: Place) => Tensor} */
  const tensor = ({ type, shape, address }) => {
    const length = shape.reduce((a, b) => a * b, 1);
    const values = new ARRAYS[type](memory.buffer, address, length);
    return { values: /** @type {Numbers} */ (values), shape };
  };

  const programs = mapped(bundle.programs, ({ entry, inputs, outputs, form }, name) => {
    const call = /** @type {() => number} */ (instance.exports[entry]);
    const result = filled(form, outputs.map(tensor));
    const run = () => {
      const failed = call();
      if (failed) throw new GuardError(name, bundle.checks[failed - 1]);
      return result;
    };
    return { inputs: inputs.map(tensor), result, run };
  });

  const state = new Uint8Array(memory.buffer, bundle.memory.image, stateBytes);
  const first = state.slice();
  /** @param {Uint8Array} bytes */
  const checked = (bytes) => {
    if (bytes instanceof Uint8Array && bytes.length === stateBytes) return bytes;
    throw new RangeError(`A snapshot of this machine is a Uint8Array of ${stateBytes} bytes.`);
  };
  return {
    programs,
    variables: mapped(bundle.variables, tensor),
    stateBytes,
    snapshot(into = new Uint8Array(stateBytes)) {
      checked(into).set(state);
      return into;
    },
    restore: (saved) => state.set(checked(saved)),
    reset: () => state.set(first),
  };
}

/**
 * What a linker would have supplied.
 * @param {WebAssembly.Memory} memory
 * @param {number} stack The address from which it grows down.
 * @returns {WebAssembly.ModuleImports}
 */
function imports(memory, stack) {
  const forFloat32 = Object.entries(LIBRARY).map(([name, f]) => [`${name}f`, f]);
  return {
    ...LIBRARY,
    ...Object.fromEntries(forFloat32),
    __linear_memory: memory,
    __stack_pointer: new WebAssembly.Global({ value: "i32", mutable: true }, stack),
    __indirect_function_table: new WebAssembly.Table({ element: "anyfunc", initial: 0 }),
  };
}

/**
 * @param {Form} form
 * @param {Tensor[]} outputs
 * @returns {unknown}
 */
function filled(form, outputs) {
  if (form.object) return mapped(form.object, (item) => filled(item, outputs));
  if (form.array) return form.array.map((item) => filled(item, outputs));
  return form.output === undefined ? form.plain : outputs[form.output];
}

/**
 * @template A, B
 * @param {Record<string, A>} object
 * @param {(item: A, key: string) => B} change
 */
function mapped(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, x]) => [key, change(x, key)]));
}
