// Renders conversations with chat templates, for templates.py. Reads { templates, chats, date, specialTokens }.
import { json } from "node:stream/consumers";
import { runnerImport } from "vite";

const { compileChatTemplate } = (await runnerImport("./src/hub/chat-template.ts")).module;
const { withTools } = (await runnerImport("./src/core/example.ts")).module;
const { templates, chats, date, specialTokens } = await json(process.stdin);

const texts = templates.map((source) =>
  chats.map(({ messages, tools, isOpen }) => {
    try {
      const render = compileChatTemplate(source, { templateVars: {}, date }, specialTokens);
      const turns = withTools(messages, tools);
      return isOpen ? render(turns) : render(turns.slice(0, -1), turns.slice(-1));
    } catch (error) {
      return { error: String(error) };
    }
  }),
);
console.log(JSON.stringify(texts));
