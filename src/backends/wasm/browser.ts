// The CPU back end's threads in a browser.
import type { StartThread } from "./pool.ts";

/** A worker made from a blob is isolated if its maker is, and needs no file of its own from a host or a bundler. */
export const startBrowserThread: StartThread = (script, setup, onDeath) => {
  const url = URL.createObjectURL(
    new Blob([`onmessage = ({ data }) => (${script})(data);`], { type: "text/javascript" }),
  );
  const worker = new Worker(url);
  worker.addEventListener("error", (event) => {
    // Or it would go on to the page, as a crash.
    event.preventDefault();
    onDeath(event.message || "it could not be started");
  });
  worker.postMessage(setup);
  return () => {
    worker.terminate();
    URL.revokeObjectURL(url);
  };
};
