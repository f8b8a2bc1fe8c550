import { readdirSync, readFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { STARTER_FILES } from "../../src/studio/worker/model/choose.ts";
import { answer, mockServer, sendJson } from "../sample/mock-server.ts";
import { useStudios } from "./support.ts";

const LINES = readFileSync("public/samples/pairs.jsonl", "utf8").split("\n");
const TEMPLATE = "{% for m in messages %}{{ m.content }} {% endfor %}";

const openStudio = useStudios();

const file = (name, text) => ({ name, blob: new Blob([text]) });
const pairs = (name, count, from = 0) => file(name, LINES.slice(from, from + count).join("\n"));
const errorsOf = ({ session }) => Object.values(session.state.errors).filter(Boolean);
const drop = async (studio, ...files) => studio.openDrop(await studio.sortFiles(files));

describe("data that is replaced", () => {
  it("comes back with its validation file, and is then saved", async () => {
    const studio = await openStudio();
    await drop(studio, pairs("mine.jsonl", 20));
    await studio.setValidationData([pairs("held.jsonl", 5, 30)]);
    const { data } = studio.session.state;
    await drop(studio, pairs("other.jsonl", 7));
    await studio.changeSettings({ epochs: "2" });
    expect(studio.session.state.undos.data).toBe("other.jsonl replaced mine.jsonl.");
    await studio.undo("data");
    expect(studio.session.state).toMatchObject({ data, undos: { data: undefined } });
    expect((await studio.reload()).session.state.data).toEqual(data);
  });

  it("can be one file of several", async () => {
    const studio = await openStudio();
    await drop(studio, pairs("a.jsonl", 10));
    await studio.addData([pairs("b.jsonl", 5, 10)]);
    expect(studio.session.state.undos.data).toBeUndefined();
    await studio.removeDataFile(1);
    expect(studio.session.state).toMatchObject({
      data: { rows: 10 },
      undos: { data: "b.jsonl was removed." },
    });
    await studio.undo("data");
    expect(studio.session.state.data.rows).toBe(15);
  });

  it("is left alone by a button that asks for a run, whose error goes with the next job", async () => {
    const studio = await openStudio();
    expect(await studio.sortFiles([file("metrics.jsonl", '{"step":1}')], "run")).toBeUndefined();
    expect(studio.session.state.errors.drop.message).toContain("metrics.jsonl looks like data, not a run");
    await studio.chooseModel("starter");
    expect(errorsOf(studio)).toEqual([]);
  });
});

it.each(["rows", "prompts", "policyData"])(
  "keeps the %s file over a reload, and undoes its replacement",
  async (use) => {
    const studio = await openStudio();
    await studio.loadSideFiles(use, [pairs("first.jsonl", 4)]);
    await studio.loadSideFiles(use, [pairs("second.jsonl", 6)]);
    await studio.undo(use);
    expect((await studio.reload()).session.state.sideFiles[use]).toMatchObject({
      name: "first.jsonl",
      examples: 4,
    });
  },
);

it("goes back from any number of presets to the settings that were typed", async () => {
  const studio = await openStudio();
  await studio.changeSettings({ epochs: "7" });
  await studio.replaceSettings({ epochs: "1" });
  await studio.replaceSettings({});
  await studio.undo("reward");
  expect(studio.session.state.settings).toEqual({ epochs: "7" });
});

describe("a template", () => {
  it("is taken out of a tokenizer_config.json, and comes back after the model's own", async () => {
    const studio = await openStudio();
    await studio.chooseModel("starter");
    await drop(studio, file("tokenizer_config.json", JSON.stringify({ chat_template: TEMPLATE })));
    expect(studio.session.state.model.template).toBe(TEMPLATE);
    await studio.loadTemplate(file("tokenizer_config.json", '{"eos_token": "x"}'));
    expect(studio.session.state.errors.model.message).toContain("has no chat_template");
    await studio.setTemplate({});
    expect(studio.session.state.model.template).toBeUndefined();
    await studio.undo("template");
    expect((await studio.reload()).session.state.model.template).toBe(TEMPLATE);
  });
});

describe("a model", () => {
  const starter = () =>
    STARTER_FILES.map((name) => file(`final/${name}`, readFileSync(`public/starter/${name}`)));

  it("that is built in is asked for just the files that it has", () => {
    expect(STARTER_FILES).toEqual(readdirSync("public/starter").sort());
  });

  it("that came as a folder is counted for as long as its copy is kept", async () => {
    const studio = await openStudio();
    await drop(studio, ...starter());
    const bytes = starter().reduce((sum, { blob }) => sum + blob.size, 0);
    expect(studio.session.state.modelCopies).toEqual([{ name: "final", bytes }]);
    await studio.chooseModel("starter");
    expect(studio.session.state.modelCopies).toEqual([]);
  });

  it("is not a folder of data with a config.json", async () => {
    const studio = await openStudio();
    await drop(studio, file("set/config.json", '{"rows": 9}'), pairs("set/train.jsonl", 9));
    expect(studio.session.state.data).toMatchObject({ rows: 9, files: [{ name: "set/train.jsonl" }] });
    expect(await studio.sortFiles([...starter(), pairs("final/train.jsonl", 9)])).toMatchObject({
      kind: "model",
    });
  });
});

describe("a bulk run", () => {
  const prompts = ["one", "refused", "three", "four"].map((prompt) => JSON.stringify({ prompt })).join("\n");
  const exported = async (studio) => studio.exportBulk("sft").blob.text();
  let studio;
  beforeAll(async () => {
    studio = await openStudio();
    await drop(studio, pairs("pairs.jsonl", 10));
    await studio.chooseModel("starter");
    await studio.changeSettings({ maxSteps: "1", batchSize: "2" });
    await studio.train();
    await studio.loadSideFiles("prompts", [file("prompts.jsonl", prompts)]);
  });

  it("skips a refused prompt, outlives a failure and a reload, and ends as an unbroken one does", async () => {
    let isDown = true;
    const { url, requests } = await mockServer((response, body) => {
      const { content } = body.messages[0];
      if (content === "refused") return sendJson(response, 400, { error: "Too long." });
      return content === "four" && isDown ? sendJson(response, 401, {}) : answer(response, body);
    });
    await studio.choose({ policy: "server", serverUrl: url, n: "2", seed: "1" });
    await studio.sampleInBulk("file", "");
    expect(studio.session.state.errors.bulk.message).toContain("401");
    const next = await studio.reload();
    expect(next.session.state.bulk).toEqual(studio.session.state.bulk);
    expect(next.session.state.bulk).toMatchObject({ done: 3, total: 4, skipped: { prompts: 1 } });
    expect(next.pageOfBulk(1, 2)[0].best).toMatch(/^Skipped: .*Too long/);

    isDown = false;
    await next.choose({ serverModel: "second" });
    await next.resumeBulk("");
    expect(next.session.state.errors.bulk.message).toContain("choose the models that it began with");
    await next.choose({ serverModel: "" });
    requests.length = 0;
    await next.resumeBulk("");
    expect(requests.map(({ body }) => body.messages[0].content)).toEqual(["four"]);
    const resumed = await exported(next);
    await next.sampleInBulk("file", "");
    expect(await exported(next)).toBe(resumed);

    await next.choose({ promptLimit: "1" });
    await next.sampleInBulk("file", "");
    await next.undo("bulk");
    expect(await exported(await next.reload())).toBe(resumed);
  });
});
