// The worker's entry: one session, in a browser.
import { expose } from "comlink";
import { bindJobs } from "./api.ts";
import { browserHost } from "./browser.ts";
import { createSession } from "./session.ts";

const MEMORY_POLL_MS = 500;

// The page names the worker after the site's address.
const session = createSession(browserHost(self.name));
setInterval(() => session.publishDevice(), MEMORY_POLL_MS);
expose(bindJobs(session));
