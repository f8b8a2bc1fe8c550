// What `import "merit-studio"` gives in a page or a worker.
import { installPlatform } from "./api/platform.ts";
import { BROWSER } from "./platform/browser/platform.ts";

installPlatform(BROWSER);

export * from "./index.ts";
