// For `node --import`: the process sends itself SIGKILL just before its KILL_AT-th rename or removal.
import files from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";

let left = Number(process.env.KILL_AT);
for (const name of ["rename", "rm"]) {
  const original = files[name];
  files[name] = (...args) => {
    if (--left === 0) process.kill(process.pid, "SIGKILL");
    return original(...args);
  };
}
syncBuiltinESMExports();
