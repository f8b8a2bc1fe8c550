// Inspect and Best-of-n. One short run gives a reward model, and the tests share its page, in order.
import { type Page, test } from "@playwright/test";
import { startChatServer } from "./server-stand-in.ts";
import { expect, jsonLines, parseLines, Studio, TRAINING, watch } from "./studio.ts";
import { policyAdapter, writeTinyModel } from "./tiny-models.ts";

// Equally long, or length alone would be a baseline that no model can beat.
const [KIND, RUDE] = ["Thank you, yes.", "What an insult."];
const OFFER = "The lamp costs 40. Would you take 20?";
const PAIRS = ["lamp", "chair", "clock", "guitar"].flatMap((item) =>
  [30, 35, 40, 45, 50, 55, 60, 65].map((price) => ({
    prompt: `The ${item} costs ${price}.`,
    chosen: KIND,
    rejected: RUDE,
    item,
  })),
);
const MISLABELLED = { ...PAIRS[0], chosen: RUDE, rejected: KIND };

let studio: Studio;
let page: Page;
let expectNoStrays: () => void;

const view = (name: string) =>
  page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();
const candidates = () => studio.card("Candidates").getByRole("listitem");
const score = (name = "Score of A") => studio.field(name);

async function sample(writer: string) {
  await studio.button("Sample").click();
  await expect(studio.card("Candidates")).toContainText(`From ${writer}, ranked by starter-reward`, TRAINING);
  return candidates().locator(".candidate-text").allTextContents();
}

/** Opens the last candidate in the playground, which scores it afresh and alone. */
async function expectSameScoreInPlayground() {
  const ranked = Number(await candidates().last().locator("strong").textContent());
  await candidates().last().getByRole("button", { name: "Explain" }).click();
  await expect(score()).toHaveText(/\d/);
  expect(Number(await score().textContent())).toBeCloseTo(ranked, 3);
  await studio.goTo("Best-of-n");
}

test.describe.configure({ mode: "serial" });

test.beforeAll(async ({ browser, baseURL }) => {
  page = await (await browser.newContext()).newPage();
  studio = new Studio(page, baseURL!);
  expectNoStrays = watch(studio);
});

test.afterEach(() => expectNoStrays());
test.afterAll(() => page.context().close());

test("the empty panels lead to a run, and the run leads to Inspect", async () => {
  await studio.open("#/best-of");
  await expect(page.getByText("Best-of-n needs a reward model")).toBeVisible();
  await studio.goTo("Inspect");
  await expect(studio.button("Try the sample")).toBeVisible();
  await studio.drop({ "pairs.jsonl": jsonLines([MISLABELLED, ...PAIRS.slice(1)]) });
  await studio.field("Validation share").fill("0.5");
  await studio.chooseModel("starter");
  await studio.goTo("Train");
  await studio.setSettings({ Epochs: "2" });
  await studio.button("Start training").click();
  await page.getByRole("link", { name: "Inspect what it learned" }).click(TRAINING);
  await expect(page.getByText(/^The model beats the baseline/)).toBeVisible();
  await expect(studio.card("Metrics")).toContainText("16 pairs on 16 prompts");
  await expect(studio.card("Slices").getByRole("rowheader")).toHaveCount(4);
  await studio.expectAccessible();
});

test("a mistake opens in the playground, and its correction reaches the data for good", async () => {
  await studio.field("Rows").selectOption("all");
  // All but the mislabelled pair.
  await expect(studio.card("Metrics")).toContainText(/96\.9%.*50\.0%/);
  await view("Mistakes");
  await studio.button(`Open: ${MISLABELLED.prompt} Held out`).click();
  await expect(page.getByText("starter-reward prefers B")).toBeVisible();
  const rude = await score().textContent();
  await studio.button("Correct it: B is better").click();
  await expect(studio.link("Inspect")).toContainText("100.0%, 1 corrected");
  await expect(studio.card("Words").getByRole("listitem")).toHaveCount(3);
  await studio.expectAccessible();

  // A word's effect is the score, less the score without it.
  const effect = await studio.card("Words").getByText("What", { exact: true }).first().getAttribute("title");
  await studio.field("Response A").fill("an insult.");
  await expect(score()).not.toHaveText(rude!);
  expect(Number(effect)).toBeCloseTo(Number(rude) - Number(await score().textContent()), 1);

  await studio.reload();
  await studio.goTo("Data");
  await expect(page.getByText("1 label corrected in Inspect")).toBeVisible();
  const sides = [
    await studio.download("Download the rows: Training"),
    await studio.download("Download the rows: Validation"),
  ];
  expect(sides.flatMap(parseLines).map(({ chosen }) => chosen)).toEqual(PAIRS.map(() => KIND));
});

test("a dropped file is evaluated, probed and scored, and leaves the training data alone", async () => {
  await studio.goTo("Inspect");
  const rows = PAIRS.slice(0, 10).map(({ prompt }, index) => ({
    input: prompt,
    output: index % 2 ? KIND : RUDE,
    value: index % 2,
  }));
  await studio.drop({ "rated.jsonl": jsonLines([...rows, { input: OFFER, output: KIND }]) });
  await expect(studio.card("Metrics")).toContainText("Spearman");
  await expect(page.getByText("1 row had no usable text or label")).toBeVisible();
  await expect(studio.link("Data")).toContainText("32 examples");

  const scores = parseLines(await studio.download("All rows with scores")).map(({ merit }) => merit.score);
  expect(scores).toHaveLength(11);
  expect(scores[10]).toBeGreaterThan(scores[0]);
  const mse = rows.reduce((sum, { value }, index) => sum + (scores[index] - value) ** 2, 0) / rows.length;
  await expect(studio.link("Inspect")).toHaveText(`Inspect MSE ${Number(mse.toPrecision(3))}`);

  await view("Probes");
  await studio.button("Run the probes").click();
  await expect(studio.card("Probes").getByRole("rowheader")).toHaveCount(6, TRAINING);
  expect((await studio.download("HTML report")).toString()).toContain("Flattered");
});

test("the engine's candidates are ranked, and a pick joins the next run", async () => {
  await studio.goTo("Best-of-n");
  await studio.setSettings({ Candidates: "4", "New tokens": "8" });
  await studio.field("Second scorer").selectOption("sample");
  await studio.field("User turn 1").fill(OFFER);
  const plain = await sample("starter");
  const scores = (await candidates().locator("strong").allTextContents()).map(Number);
  expect(scores).toEqual(scores.toSorted((a, b) => b - a));
  // The best of all four is the top score, and its KL bound is log 4 − 3/4.
  const cells = await studio.card("Reward against n").getByRole("row").last().locator("td").allTextContents();
  expect(cells.slice(0, 2)).toEqual(["4", "0.64"]);
  // The table rounds to three digits, and the list to four decimals.
  expect(Math.abs(Number(cells[2]) - scores[0])).toBeLessThanOrEqual(0.005 * Math.abs(scores[0]) + 0.00005);
  await studio.button("This one is better").last().click();
  await expect(studio.card("Your picks")).toContainText("1 pair");
  await studio.expectAccessible();
  await expectSameScoreInPlayground();

  await studio.drop({ "odd.zip": policyAdapter() });
  await expect(page.getByText("It runs on its own base")).toBeVisible();
  expect(await sample("odd")).not.toEqual(plain);
  await studio.field("Policy adapter").selectOption("");

  await studio.reload();
  await studio.goTo("Train");
  expect(parseLines(await studio.download("Download the picks"))).toEqual([
    { prompt: [{ role: "user", content: OFFER }], chosen: plain[3], rejected: plain[0] },
  ]);
  // Eight pairs a step, twice over: 17 pairs, and then 16.
  await expect(studio.figure("Steps")).toHaveText("6");
  await page.getByLabel("Add 1 pick to the training pairs").click();
  await expect(studio.figure("Steps")).toHaveText("4");
});

test("a prompts file runs in bulk, on a policy with another tokenizer", async () => {
  await studio.goTo("Best-of-n");
  await studio.field("Model").selectOption("other");
  await studio.pick("Choose the folder of the chat model", writeTinyModel(test.info().outputPath("tiny")));
  await studio.drop({ "asks.jsonl": jsonLines(PAIRS.slice(0, 2).map(({ prompt }) => ({ prompt }))) });
  await expect(studio.field("Take them from")).toHaveValue("file");
  await studio.button("Run").click();
  await expect(studio.figure("Prompts")).toHaveText("2 / 2", TRAINING);
  await page.getByRole("gridcell", { name: PAIRS[1].prompt }).click();
  await expect(studio.card("Candidates")).toContainText("From tiny");
  await expectSameScoreInPlayground();
});

test("a server's candidates stream in on a longer conversation, and its key is not saved", async () => {
  const server = await startChatServer("secret-key", [RUDE, KIND, "Hello, <b>café</b> 你好!"]);
  try {
    studio.allowed.push(server.url);
    await studio.field("Candidates come from").selectOption("server");
    await studio.setSettings({ Address: server.url, Candidates: "3" });
    await studio.field("User turn 1").fill(OFFER);
    await studio.button("Add a system prompt").click();
    await studio.button("Add a turn").click();
    const turns = { "System prompt": "Sell.", "Assistant turn 1": "No.", "User turn 2": "30?" };
    for (const [name, text] of Object.entries(turns)) await studio.field(name).fill(text);
    await studio.button("Sample").click();
    await expect(studio.alert).toContainText("Wrong key");

    await studio.field("API key").fill("secret-key");
    await studio.button("Sample").click();
    await expect(candidates()).toHaveText(["·What", "·Thank", "·Hello"]);
    server.finish();
    await expect(candidates().first()).toContainText(KIND);
    await expect(studio.card("Candidates")).toContainText("<b>café</b>");
    expect(server.requests[0].messages).toEqual([
      { role: "system", content: "Sell." },
      { role: "user", content: OFFER },
      { role: "assistant", content: "No." },
      { role: "user", content: "30?" },
    ]);
    await expectSameScoreInPlayground();

    await view("Many prompts");
    await studio.field("At most").fill("1");
    await studio.button("Run").click();
    await expect.poll(() => server.requests.length).toBe(2);
    server.finish();
    const [demonstration] = parseLines(await studio.download("SFT data (1)"));
    expect(demonstration).toEqual({ prompt: [{ role: "user", content: PAIRS[0].prompt }], response: KIND });
    expect(parseLines(await studio.download("Pairs (1)"))[0]).toMatchObject({ chosen: KIND });

    const stored = await page.evaluate(async () => {
      const folder = await (await navigator.storage.getDirectory()).getDirectoryHandle("workspace");
      const record = await (await folder.getFileHandle("workspace.json")).getFile();
      return (await record.text()) + JSON.stringify([{ ...localStorage }, { ...sessionStorage }]);
    });
    expect(stored).toContain(server.url);
    expect(stored).not.toContain("secret-key");
  } finally {
    server.close();
  }
});

test("rows that were trained on are pointed out when the split moves, also after a reload", async () => {
  await studio.goTo("Data");
  await studio.field("Validation share").fill("0.75");
  await expect(studio.card("Split")).toContainText("Validation24 rows");
  await studio.goTo("Inspect");
  await studio.field("Rows").selectOption("held-out");
  await view("Evaluation");
  const warning = page.getByText("It was trained on the prompts of 8 rows here");
  await expect(warning).toBeVisible();
  await studio.reload();
  await expect(warning).toBeVisible();
});

test("a model with its own head scores without an adapter, beside another run", async () => {
  await studio.goTo("Model");
  await studio.pick("Local folder", writeTinyModel(test.info().outputPath("tiny")));
  await expect(studio.link("Model")).toContainText("tiny");
  await studio.goTo("Train");
  const own = await studio.score(OFFER, KIND);
  await expect(studio.card("Score a text")).toContainText("the score head of tiny");
  await studio.field("Adapter to show").selectOption("starter-reward");
  await studio.button("Rename the adapter").click();
  await studio.field("Name").fill("polite");
  await studio.button("Rename").click();
  await expect(studio.card("Score a text")).toContainText("With polite");
  const trained = await studio.score(OFFER, KIND);

  await studio.open("#/inspect?view=playground");
  // Or the playground would keep an earlier test's longer conversation.
  await page.evaluate(() => sessionStorage.clear());
  await studio.reload();
  await studio.field("Compare with").selectOption("tiny (its own head)");
  await studio.field("User turn 1").fill(OFFER);
  await studio.field("Response A").fill(KIND);
  await expect(score()).toHaveText(trained.toFixed(4));
  await expect(score("Compared score of A")).toHaveText(own.toFixed(4));
});
