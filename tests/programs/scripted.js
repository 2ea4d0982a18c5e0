// JavaScript whose stacks are known. The argument picks a scene. Tests find lines by the comments on them.
const fs = require("node:fs");
const { PerformanceObserver } = require("node:perf_hooks");
const { Worker, isMainThread } = require("node:worker_threads");

function spinFor(milliseconds, work) {
  const start = process.cpuUsage();
  for (let used = 0; used < milliseconds * 1000; ) {
    work();
    const { user, system } = process.cpuUsage(start);
    used = user + system;
  }
}

function leaf(x) {
  return ((((x * x + 1) % 1021) * x + 2) % 1019) % 1013; // in leaf
}

function middle(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) {
    sum += leaf(i & 1023); // calls leaf
  }
  return sum;
}

const holder = {};
holder.inferred = function () {
  [1, 2].forEach((times) => middle(20000 * times)); // calls middle
};

function tiers() {
  spinFor(150, holder.inferred);
}

// function count(n) { do n-- while (n) }, and run(n), which calls it and is exported.
function makeWasm() {
  const sized = (...bytes) => [bytes.length, ...bytes];
  const text = (name) => sized(...Buffer.from(name));
  const count = sized(0, 3, 0x40, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b, 0x0b);
  const bytes = [
    ...Buffer.from("\0asm\x01\0\0\0"),
    ...[1, ...sized(1, 0x60, 1, 0x7f, 0), 3, ...sized(2, 0, 0), 7, ...sized(1, ...text("run"), 0, 1)],
    ...[10, ...sized(2, ...count, ...sized(0, 0x20, 0, 0x10, 0, 0x0b))],
    ...[0, ...sized(...text("name"), 1, ...sized(1, 0, ...text("count")))],
  ];
  return new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(bytes))).exports.run;
}

function descend(depth) {
  return depth ? descend(depth - 1) : spinFor(100, () => middle(100000));
}

class Größe {
  constructor() {
    this.size = middle(50000);
  }
}

function inWorker() {
  spinFor(100, () => new Größe());
  globalThis.gc();
}

function others() {
  const run = makeWasm();
  spinFor(60, function inWasm() {
    run(3000000);
  });
  const text = "ab".repeat(300);
  spinFor(60, function inRegExp() {
    /(a|b)*c/.test(text);
  });
  descend(2000);
  (function inWait() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  })();
  new Worker(__filename);
}

// Prints V8's own count of its pauses.
function garbage() {
  const pauses = [];
  new PerformanceObserver((list) => pauses.push(...list.getEntries())).observe({ entryTypes: ["gc"] });
  holder.kept = Array.from({ length: 300000 }, (_, i) => ({ i }));
  spinFor(50, () => middle(1000));
  const mark = (line) => fs.appendFileSync(process.env.WICK_MARKS, `${process.hrtime.bigint()} ${line}\n`);
  mark("begin collecting");
  const start = performance.now();
  for (let i = 0; i < 12; i++) globalThis.gc(...(i % 4 ? [{ type: "minor" }] : []));
  const end = performance.now();
  mark("end collecting");
  const poll = setInterval(() => {
    const own = pauses.filter((pause) => pause.startTime >= start && pause.startTime < end);
    if (own.length < 12) return;
    console.log(JSON.stringify(own.length));
    clearInterval(poll);
  }, 10);
}

// Each function dies before the next is made, which then tends to get its addresses.
function reuse() {
  const callers = [
    function callsEven(work) {
      spinFor(12, work);
    },
    function callsOdd(work) {
      spinFor(12, work);
    },
  ];
  for (let i = 10; i < 30; i++) {
    const name = `${i % 2 ? "odd_" : "even"}${i}`;
    const body = "let sum = 0; for (let i = 0; i < 20000; i++) sum = (sum + i) % 1021; return sum;";
    callers[i % 2](new Function(`return function ${name}() { ${body} }`)());
    globalThis.gc();
    globalThis.gc();
  }
}

function forever() {
  fs.writeSync(1, "ready\n");
  for (;;) holder.inferred();
}

if (isMainThread) ({ tiers, others, garbage, reuse, forever })[process.argv[2]]();
else inWorker();
