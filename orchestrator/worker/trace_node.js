// Watches a tool's Node process, and hides files and services from it. Node loads it through `--require`.
// It appends raw facts to a log, which trace_facts.py reads. The log may hold secrets, and never leaves the target.
"use strict";

const childProcess = require("child_process");
const fs = require("fs");
const net = require("net");
const path = require("path");
const url = require("url");
const util = require("util");

const FIELD = "\x1f";
const RECORD = "\x1e";
const environment = process.env;
const setting = (name) => (environment[`SAMERUN_${name}`] || "").split(FIELD).filter(Boolean);
const [logFolder] = setting("TRACE");
const ignored = [...setting("TRACE_IGNORED"), ...setting("TRACE")];
const hidden = setting("HIDDEN");
const refused = setting("REFUSED");
const { openSync, writeSync, closeSync } = fs;
const noted = new Set();

function note(...fact) {
  const record = fact.join(FIELD) + RECORD;
  if (!logFolder || noted.has(record)) return;
  noted.add(record);
  try {
    const log = openSync(path.join(logFolder, `${process.pid}.facts`), "a");
    writeSync(log, record);
    closeSync(log);
  } catch (error) {
    // The pass is over, and its folder is gone.
  }
}

// Calls `before` with the arguments, which it may change. Keeps `promisify` and `realpath.native` working.
function intercept(owner, name, before) {
  const real = owner[name];
  if (typeof real !== "function") return;
  const watching = (target) =>
    function (...given) {
      before(given);
      return target.apply(this, given);
    };
  const properties = Object.getOwnPropertyDescriptors(real);
  if (real[util.promisify.custom]) {
    properties[util.promisify.custom] = { value: watching(real[util.promisify.custom]) };
  }
  owner[name] = Object.defineProperties(watching(real), properties);
}

function absolute(file) {
  if (file instanceof URL) return file.protocol === "file:" ? url.fileURLToPath(file) : "";
  return typeof file === "string" || Buffer.isBuffer(file) ? path.resolve(String(file)) : "";
}

function watchFiles() {
  const meet = (kind, position) => (given) => {
    const file = absolute(given[position]);
    if (kind && file && !ignored.some((start) => file.startsWith(start))) note(kind, file);
    if (hidden.some((start) => (file + path.sep).startsWith(start + path.sep))) {
      given[position] = path.join(__dirname, "hidden", path.basename(file));
    }
  };
  const calls = [
    [meet("file", 0), ["access", "createReadStream", "exists", "lstat", "open", "readFile", "stat"]],
    [meet("listing", 0), ["opendir", "readdir"]],
    // A tool that cannot see a file must not replace it.
    [meet(null, 0), ["appendFile", "writeFile"]],
    [meet(null, 1), ["copyFile", "rename"]],
  ];
  for (const [before, names] of calls) {
    for (const name of names) {
      intercept(fs, name, before);
      intercept(fs, `${name}Sync`, before);
      intercept(fs.promises, name, before);
    }
  }
}

function watchPrograms() {
  const start = (isShell) => ([command, ...rest]) => {
    const options = rest.find((given) => given && typeof given === "object" && !Array.isArray(given)) || {};
    const words = rest.find(Array.isArray) || [];
    const searched = (options.env && (options.env.PATH || options.env.Path)) || environment.PATH || "";
    if (isShell || options.shell) return note("shell", [command, ...words].join(" "), searched);
    note("program", command, searched);
    if (/sh$/.test(command) && /^-[el]?c$/.test(words[0])) note("shell", words[1], searched);
  };
  for (const name of ["exec", "execFile", "spawn"]) {
    intercept(childProcess, name, start(name === "exec"));
    intercept(childProcess, `${name}Sync`, start(name === "exec"));
  }
}

function watchConnections() {
  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...given) {
    const [first, second] = Array.isArray(given[0]) ? given[0] : given;
    let options = first || {};
    if (typeof options !== "object") {
      const host = typeof second === "string" ? second : undefined;
      options = Number.isNaN(Number(first)) ? { path: first } : { port: first, host };
    }
    const service = options.path
      ? [path.resolve(options.path), ""]
      : [options.host || "localhost", String(options.port)];
    this.once("connect", () => note("service", ...service, "connected"));
    this.once(require("events").errorMonitor || "error", (error) =>
      note("service", ...service, ["ECONNREFUSED", "ENOENT"].includes(error.code) ? "refused" : "unreachable"),
    );
    if (!refused.includes(service[1] || service[0])) return connect.apply(this, given);
    const error = new Error(`connect ECONNREFUSED ${service.join(":")}`);
    this.connecting = true;
    setImmediate(() => this.destroy(Object.assign(error, { code: "ECONNREFUSED", syscall: "connect" })));
    return this;
  };
}

function watchResponses() {
  if (!require("module").builtinModules.includes("diagnostics_channel")) return;
  const { subscribe } = require("diagnostics_channel");
  if (!subscribe) return;
  const answered = (host, port, status) => note("service", host, port, status >= 500 ? "failing" : "answered");
  subscribe("http.client.response.finish", ({ request, response }) => {
    if (response.socket.remotePort) answered(request.host, response.socket.remotePort, response.statusCode);
  });
  subscribe("undici:request:headers", ({ request, response }) => {
    const origin = new URL(request.origin);
    answered(origin.hostname, origin.port || (origin.protocol === "https:" ? 443 : 80), response.statusCode);
  });
}

function watchVariables() {
  // Copying the environment lists the names and then asks for each, which reads none in particular.
  let listed = new Set();
  const read = (name) => {
    if (typeof name === "string" && !(name in Object.prototype) && !listed.delete(name)) {
      note("variable", name, name in environment ? "set" : "unset");
    }
  };
  process.env = new Proxy(environment, {
    ownKeys(target) {
      listed = new Set(Reflect.ownKeys(target));
      return [...listed];
    },
    get(target, name) {
      read(name);
      return target[name];
    },
    has(target, name) {
      read(name);
      return name in target;
    },
    set: (target, name, value) => Reflect.set(target, name, value),
  });
}

watchFiles();
watchConnections();
if (logFolder) {
  note("watcher", `node ${process.versions.node.split(".")[0]}`);
  note("runtime", process.execPath, process.versions.node);
  watchPrograms();
  watchResponses();
  watchVariables();
}
// Modules that import these functions by name would otherwise keep the real ones.
require("module").syncBuiltinESMExports();
