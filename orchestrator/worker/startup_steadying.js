// Steadies the clock and the randomness of a tool's Node process. Node loads it through `--require`.
"use strict";

const crypto = require("crypto");
const fs = require("fs");
const { performance } = require("perf_hooks");
const timers = require("timers");
const timerPromises = require("timers/promises");
const util = require("util");

// The clock must move, or a loop that waits for it would never end.
const MICROSECONDS_A_READING = 1;
const UPTIME_MICROSECONDS = 1e9;

// Time passes only when the tool reads it or waits for a timer, so no amount of work takes any.
function steadyTheClock(startSeconds) {
  let passed = 0;
  const read = () => (passed += MICROSECONDS_A_READING);
  const now = () => startSeconds * 1000 + Math.floor(read() / 1000);
  // Returns a function that moves the clock to the end of a wait that starts now.
  const waitOf = (milliseconds) => {
    const end = passed + Math.round(Math.max(1, Number(milliseconds) || 0) * 1000);
    return () => (passed = Math.max(passed, end));
  };

  Date.now = now;
  globalThis.Date = new Proxy(Date, {
    construct: (real, parts, kind) => Reflect.construct(real, parts.length ? parts : [now()], kind),
    apply: (real) => new real(now()).toString(),
  });
  performance.now = () => read() / 1000;
  process.uptime = () => read() / 1e6;
  process.hrtime = ([seconds, nanoseconds] = [0, 0]) => {
    const since = (UPTIME_MICROSECONDS + read()) * 1000 - seconds * 1e9 - nanoseconds;
    return [Math.floor(since / 1e9), since % 1e9];
  };
  process.hrtime.bigint = () => BigInt(UPTIME_MICROSECONDS + read()) * 1000n;

  const realSleep = timerPromises.setTimeout;
  timerPromises.setTimeout = (milliseconds, ...rest) =>
    realSleep(milliseconds, ...rest).finally(waitOf(milliseconds));
  for (const name of ["setTimeout", "setInterval"]) {
    const real = timers[name];
    globalThis[name] = timers[name] = (callback, milliseconds, ...rest) => {
      let finishWait = waitOf(milliseconds);
      function afterWait(...given) {
        finishWait();
        finishWait = waitOf(milliseconds);
        return callback.apply(this, given);
      }
      return real(afterWait, milliseconds, ...rest);
    };
  }
  timers.setTimeout[util.promisify.custom] = timerPromises.setTimeout;
}

// Every process draws the same bytes.
function seedRandomness(seed) {
  const key = crypto.createHash("sha256").update(seed).digest();
  const stream = crypto.createCipheriv("aes-256-ctr", key, Buffer.alloc(16));
  const draw = (size) => stream.update(Buffer.alloc(size));
  const fraction = () => draw(6).readUIntBE(0, 6) / 2 ** 48;
  const fill = (target, offset = 0, size = undefined) => {
    const width = target.BYTES_PER_ELEMENT || 1;
    const bytes = Buffer.from(target.buffer || target, target.byteOffset, target.byteLength);
    const part = bytes.subarray(offset * width, size === undefined ? undefined : (offset + size) * width);
    draw(part.length).copy(part);
    return target;
  };
  // Node's functions take a callback as their last argument, or return the value.
  const withCallback = (produce) => (...given) => {
    if (typeof given[given.length - 1] !== "function") return produce(...given);
    const callback = given.pop();
    return process.nextTick(callback, null, produce(...given));
  };
  const uuid = () =>
    draw(15).toString("hex").replace(/(.{8})(.{4})(.{3})(.{3})(.{12})/, "$1-$2-4$3-8$4-$5");

  Math.random = fraction;
  crypto.randomBytes = withCallback(draw);
  crypto.randomFill = withCallback(fill);
  crypto.randomFillSync = fill;
  crypto.randomUUID = uuid;
  crypto.randomInt = withCallback((...bounds) => {
    const [least, limit] = bounds.length > 1 ? bounds : [0, ...bounds];
    return least + Math.floor(fraction() * (limit - least));
  });
  if (crypto.webcrypto) Object.assign(crypto.webcrypto, { getRandomValues: fill, randomUUID: uuid });
}

const { SAMERUN_STEADIED, SAMERUN_STEADY_CLOCK, SAMERUN_STEADY_SEED } = process.env;
if (SAMERUN_STEADIED) fs.writeFileSync(SAMERUN_STEADIED, "");
if (SAMERUN_STEADY_CLOCK) steadyTheClock(Number(SAMERUN_STEADY_CLOCK));
if (SAMERUN_STEADY_SEED) seedRandomness(SAMERUN_STEADY_SEED);
require("module").syncBuiltinESMExports();
