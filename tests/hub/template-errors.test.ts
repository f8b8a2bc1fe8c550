import { expect, test } from "vitest";
import { compileChatTemplate } from "../../src/hub/chat-template.ts";
import { templateInFile } from "../../src/hub/model-files.ts";

const compile = (lines) =>
  compileChatTemplate(lines.join("\n"), { templateVars: {}, date: "2025-01-01" }, {});

test.each([
  [["a", "{% for m in messages %}", "{{ m.content }", "{% endfor %}"], "(line 3)"],
  [["{% for m in messages %}", "{{ m.content }}", "{% frobnicate %}", "{% endfor %}"], "(line 3)"],
  [["{{ 1 +", "2 }}", "{% if messages %}", "b"], "never closed (line 3)"],
  [["{% for m in messages %}", "", "  {{- m.content | shout }}", "{% endfor %}"], "shout (line 3)"],
  [["", "{{ raise_exception('No users.') }}"], "failed: No users."],
])("the error of %j ends in %s", (lines, end) => {
  expect(() => compile(lines)).toThrow(end);
});

test.each([
  ["chat.jinja", "{{ messages }}", "{{ messages }}"],
  ["chat.jinja", '{"text": {{ messages }}}', '{"text": {{ messages }}}'],
  ["config.txt", '{"chat_template": "a"}', "a"],
  [
    "tokenizer_config.json",
    '{"chat_template": [{"name": "tools", "template": "a"}, {"name": "default", "template": "b"}]}',
    "b",
  ],
])("%s with %s", (name, text, template) => {
  expect(templateInFile(name, text)).toBe(template);
});

test("a config that is cut off, or has no template, is refused", () => {
  expect(() => templateInFile("t.json", '{"chat_template": "a')).toThrow("t.json is not valid JSON");
  expect(() => templateInFile("t.json", "{}")).toThrow("t.json has no chat_template");
});
