// What `import "merit-studio"` gives in Node.
import { installPlatform } from "./api/platform.ts";
import { NODE } from "./platform/node/platform.ts";

installPlatform(NODE);

export * from "./index.ts";
