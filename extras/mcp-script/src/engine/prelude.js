// Gives a script its globals. A script that tampers with what this uses can only spoil its own run.
(request, log, names) => {
  "use strict";
  const { parse, stringify } = JSON;
  const open = new Map();

  const errors = { RefusedError: class RefusedError extends Error {}, CallError: class CallError extends Error {} };
  Object.assign(globalThis, errors);

  const call = (name, args) => {
    // Made now, so that its stack has the script's line.
    const error = new Error();
    return new Promise((resolve, reject) => {
      open.set(request(name, stringify(args ?? {}) ?? "null"), { resolve, reject, error });
    });
  };

  const settle = (number, errorName, text) => {
    const { resolve, reject, error } = open.get(number);
    open.delete(number);
    if (errorName === undefined) return resolve(parse(text));
    Object.setPrototypeOf(error, (errors[errorName] ?? Error).prototype);
    reject(Object.assign(error, { name: errorName, message: text }));
  };

  // Any name goes to the host, which knows of tools that came later and says why it has none. The engine itself
  // looks for `then` and `toJSON`.
  const listed = Object.create(null);
  for (const name of parse(names)) listed[name] = null;
  const isTool = (name) => typeof name === "string" && (name in listed || (name !== "then" && name !== "toJSON"));
  globalThis.tools = new Proxy(listed, { get: (_, name) => (isTool(name) ? (args) => call(name, args) : undefined) });
  globalThis.searchTools = (query, limit) => call(undefined, { query, limit });

  const show = (value) => {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return stringify(value);
    } catch {
      return String(value);
    }
  };
  const print = (...values) => log(values.map(show).join(" "));
  globalThis.console = { log: print, info: print, warn: print, error: print, debug: print };

  const { promise, resolve, reject } = Promise.withResolvers();
  const start = async (main) => {
    try {
      resolve(stringify(await main()) ?? "null");
    } catch (error) {
      reject(error);
    }
  };
  return { start, settle, outcome: promise, abort: reject };
}
