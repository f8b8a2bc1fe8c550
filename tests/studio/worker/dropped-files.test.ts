import { zipSync } from "fflate";
import { describe, expect, it } from "vitest";
import { sortDrop } from "../../../src/studio/worker/dropped-files.ts";

const filesNamed = (names: string[]) => names.map((name) => ({ name, blob: new Blob([name]) }));
const zipOf = (names: string[]) =>
  zipSync(Object.fromEntries(names.map((name) => [name, new Uint8Array(10)])));

async function sorted(files: ReturnType<typeof filesNamed>) {
  const drop = await sortDrop(files);
  return [drop.kind, drop.name, drop.files.map(({ name }) => name)];
}

describe("sorting a drop", () => {
  it.each([
    [["rows.txt"], ["data", "rows.txt", ["rows.txt"]]],
    [
      ["set/10.csv", "set/9.csv", "set/README.md", "set/.hidden.csv"],
      ["data", "set/9.csv", ["set/9.csv", "set/10.csv"]],
    ],
    [["chat.jinja"], ["template", "chat.jinja", ["chat.jinja"]]],
    [
      ["m/1_Pooling/config.json", "m/config.json", "m/chat_template.jinja"],
      ["model", "m", ["config.json", "chat_template.jinja"]],
    ],
    [
      ["config.json", "model.safetensors"],
      ["model", "local-model", ["config.json", "model.safetensors"]],
    ],
    [
      ["out/checkpoint-5/adapter_config.json", "out/adapter_config.json", "out/base/config.json"],
      ["adapter", "out", ["adapter_config.json", "base/config.json"]],
    ],
  ])("%j", async (names, expected) => {
    expect(await sorted(filesNamed(names))).toEqual(expected);
  });

  it.each([
    [["adapter_config.json"], "run"],
    [["inner/adapter_config.json", "__MACOSX/inner/._adapter_config.json"], "inner"],
  ])("looks inside a zip of %j", async (names, name) => {
    const zip = { name: "run.zip", blob: new Blob([zipOf(names)]) };
    expect(await sorted([zip])).toEqual(["adapter", name, ["adapter_config.json"]]);
  });

  it("names what is wrong", async () => {
    await expect(sortDrop(filesNamed(["model.safetensors"]))).rejects.toThrow("Drop the whole folder");
    await expect(sortDrop(filesNamed(["photos/cat.png"]))).rejects.toThrow("Found no data");
    const cutOff = new Blob([zipOf(["a.csv"]).slice(0, 40)]);
    await expect(sortDrop([{ name: "run.zip", blob: cutOff }])).rejects.toThrow(
      "run.zip is damaged or cut off",
    );
  });

  it("refuses a zip that says it holds too much, before unpacking it", async () => {
    const zip = zipSync({ "a.csv": new Uint8Array(10) }, { level: 0 });
    const directory = Buffer.from(zip).indexOf("PK\x01\x02", 0, "latin1");
    new DataView(zip.buffer).setUint32(directory + 24, 1.5 * 2 ** 30, true);
    await expect(sortDrop([{ name: "big.zip", blob: new Blob([zip]) }])).rejects.toThrow("more than 1.0 GiB");
  });
});

it("refuses an export that was cut short, but not a whole one with a draft beside it", async () => {
  const half = ["a/adapter_model.safetensors", "a/base/config.json", "a/x.unfinished/adapter_config.json"];
  await expect(sortDrop(filesNamed(half))).rejects.toThrow("cut short");
  expect(await sorted(filesNamed([...half, "a/adapter_config.json"]))).toMatchObject({
    0: "adapter",
    1: "a",
  });
});
