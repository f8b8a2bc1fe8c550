import { readFileSync } from "node:fs";
import { expect, jsonLines, parseLines, test } from "./studio.ts";

const MARKUP = '<img src="x" onerror="throw 1">';

function pairs(count: number, topic: string) {
  return Array.from({ length: count }, (_, index) => ({
    prompt: `${topic} ${index}?`,
    chosen: `Yes ${index}.`,
    rejected: "No.",
  }));
}

test("an ambiguous file gets questions, and its columns can be edited and are kept", async ({
  studio,
  page,
}) => {
  const rows = Array.from(
    { length: 12 },
    (_, index) => `Satz ${index};Sentence ${index};${index},5;${index + 20}`,
  );
  await studio.open();
  await studio.drop({ "ratings.csv": ["german;english;fluency;adequacy", ...rows].join("\r\n") });
  await expect(page.getByText("Which column holds the prompt?")).toBeVisible();
  await studio.button("german").click();
  await studio.button("english").click();
  await studio.button("fluency").click();
  await expect(studio.figure("Examples")).toHaveText("12");
  // 0.5 to 11.5.
  await expect(studio.figure("Mean label")).toHaveText("6.00");

  await studio.button("Edit columns").click();
  await studio.button("Add a column: Label").click();
  await studio.field("Label 2").selectOption("adequacy");
  await studio.field("Weight of adequacy").fill("2");
  await studio.expectAccessible();
  await studio.button("Apply").click();
  // 6 + 2 × 25.5.
  await expect(studio.figure("Mean label")).toHaveText("57.0");

  await studio.reload();
  await expect(studio.figure("Mean label")).toHaveText("57.0");
});

test("the audit filters the rows, the URL keeps the place, and no row is lost", async ({ studio, page }) => {
  const good = [...pairs(20, "Question"), { prompt: MARKUP, chosen: "Same.", rejected: "Same." }];
  await studio.open();
  await studio.chooseModel("starter");
  await studio.drop({
    "a.jsonl": `${jsonLines(good)}{"prompt": "cut off\n`,
    "b.jsonl": jsonLines(pairs(9, "Other")),
  });
  await expect(studio.figure("Examples")).toHaveText("30");
  await expect(studio.card("Audit")).toContainText("a.jsonl, line 22");
  expect(parseLines(await studio.download("Download the rows set aside"))).toMatchObject([
    { set_aside: { line: 22, text: '{"prompt": "cut off' } },
  ]);

  const sides = [
    await studio.download("Download the rows: Training"),
    await studio.download("Download the rows: Validation"),
  ].map(parseLines);
  expect(sides.map(({ length }) => length)).toEqual([24, 6]);
  expect(new Set(sides.flat().map(({ prompt }) => prompt[0].content)).size).toBe(30);

  const grid = page.getByRole("grid");
  await studio.button("Show 1 row: Identical pairs").click();
  await expect(grid).toHaveAttribute("aria-rowcount", "2");
  await expect(grid).toContainText(MARKUP);
  await grid.press("Enter");
  const chosen = page.getByRole("dialog").getByRole("group", { name: "Chosen" });
  await expect(chosen).toHaveText(`<|user|>${MARKUP}<|end|><|assistant|>Same.<|end|>`);
  await studio.reload();
  await expect(chosen.locator("mark")).toHaveText("<|end|>");
  await page.goBack();
  await expect(page.getByRole("dialog")).toBeHidden();
  await page.goBack();
  await expect(grid).toHaveAttribute("aria-rowcount", "32");
  await studio.expectAccessible();

  await studio.field("Search the rows").fill("other 3?");
  await expect(grid.getByRole("row").nth(1)).toContainText("26Other 3?");

  await studio.pick("Use a validation file", {
    "held.jsonl": jsonLines([...pairs(2, "Question"), ...pairs(5, "New")]),
  });
  await expect(studio.card("Split")).toContainText(/Training30 rows.*Validation7 rows/);
  await expect(studio.button(/^Show 2 rows/)).toBeVisible();
});

test("a large file can be cancelled and paged, and a bad one loses nothing", async ({
  studio,
  page,
  baseURL,
}) => {
  await studio.open("#/data");
  await studio.field("URL or Hub data set").fill(`${baseURL}samples/scored.jsonl`);
  await studio.button("Fetch").click();
  await expect(studio.figure("Examples")).toHaveText("600");

  await studio.drop({ "empty.csv": "" });
  await expect(studio.alert).toContainText("empty.csv");

  const dropLarge = () =>
    page.evaluate(() => {
      const line = (index: number) => `{"prompt": "Question ${index}", "chosen": "Yes", "rejected": "No"}\n`;
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(
        new File([Array.from({ length: 100_000 }, (_, index) => line(index)).join("")], "large.jsonl"),
      );
      dispatchEvent(new DragEvent("drop", { dataTransfer }));
    });
  // Pressed from inside the page, as the file may load sooner than a test could click.
  await page.evaluate(() => {
    const observer = new MutationObserver(() => {
      const cancel = [...document.querySelectorAll("button")].find(
        (button) => button.textContent === "Cancel",
      );
      cancel?.click();
      if (cancel) observer.disconnect();
    });
    observer.observe(document.body, { childList: true, subtree: true });
  });
  await dropLarge();
  await expect(studio.alert).toBeHidden();
  await expect(studio.link("Data")).toContainText("600 examples");

  await dropLarge();
  await expect(studio.figure("Examples")).toHaveText("100,000");
  const grid = page.getByRole("grid");
  await expect(grid).toHaveAttribute("aria-rowcount", "100001");
  await grid.press("End");
  await expect(grid).toContainText("Question 99999");
  expect(await grid.getByRole("row").count()).toBeLessThan(50);
});

test("an added file with one more column keeps the chosen columns and the validation file", async ({
  studio,
  page,
}) => {
  const rows = (first, more = {}) =>
    jsonLines(
      [0, 1, 2].map((n) => ({ prompt: `Q${first + n}`, response: "A", clarity: n, depth: 9 - n, ...more })),
    );
  await studio.open();
  await studio.drop({ "first.jsonl": rows(0) });
  await studio.button(/^depth/).click();
  await studio.pick("Use a validation file", { "held.jsonl": rows(10) });
  await expect(page.getByText("Validation comes from held.jsonl")).toBeVisible();
  await studio.pick("Add files", { "second.jsonl": rows(20, { id: 7 }) });
  await expect(studio.figure("Examples")).toHaveText("6");
  await expect(page.getByText("Validation comes from held.jsonl")).toBeVisible();
  const [row] = parseLines(await studio.download("Download the rows: Training"));
  expect(row.value).toBe(9);
});

test("added files keep the user's label and their own decimal mark, and can be removed", async ({
  studio,
  page,
}) => {
  await studio.open();
  await studio.drop({ "two.csv": "prompt;response;score;depth\nQ0;A;0;1,250\nQ1;A;1;2,750\n" });
  await studio.button('Scored by "depth"').click();
  await studio.button(/^A comma/).click();
  await expect(studio.figure("Mean label")).toHaveText("2.00");
  await expect(page.getByText("Not used: score")).toBeVisible();

  await studio.pick("Add files", { "point.csv": "prompt,response,depth\nQ2,A,1.250\nQ3,A,6.75\n" });
  await expect(studio.figure("Mean label")).toHaveText("3.00");
  const other = { "one.csv": "prompt,response,score\nQ4,A,7\nQ5,A,8\nQ6,A,9\nQ7,A,7\nQ8,A,8\n" };
  await studio.pick("Use a validation file", other);
  await expect(studio.alert).toContainText('no label in "depth"');
  await studio.pick("Add files", other);
  await expect(studio.card("Audit")).toContainText('one.csv, line 2: no label in "depth"');
  await expect(studio.figure("Mean label")).toHaveText("3.00");

  await studio.pick("Add files", { "pairs.jsonl": jsonLines(pairs(20, "Question")) });
  await expect(page.getByText("holds pairs, and the earlier rows are scored responses")).toBeVisible();
  await studio.expectAccessible();
  await studio.button("Remove pairs.jsonl").click();
  await studio.button("Remove two.csv").click();
  await expect(studio.figure("Mean label")).toHaveText("4.00");
});

test("a file's encoding can be named, and is kept", async ({ studio, page }) => {
  await studio.open("#/data");
  // The byte E0 is "à" in Windows-1252 and "а" in Windows-1251.
  const buffer = Buffer.from("prompt,response\nWhich letter is this?,It is \xe0\n", "latin1");
  await studio.drop({ "old.csv": buffer });
  await studio.field("Encoding of old.csv").selectOption("Windows-1251");
  await expect(page.getByRole("grid")).toContainText("It is \u0430");
  await studio.reload();
  await expect(page.getByRole("grid")).toContainText("It is \u0430");
});

test("a sheet, a first row and the worth of words are asked about", async ({ studio, page }) => {
  await studio.open("#/data");
  await studio.drop({ "sheets.xlsx": readFileSync("tests/fixtures/data/two-sheets.xlsx") });
  await studio.button("Train").click();
  await expect(studio.figure("Set aside")).toHaveText("4");

  await studio.drop({ "bare.csv": "cat,pet\noak,tree\n" });
  await studio.button("The first row is data, not a header").click();
  await studio.button(/^In order/).click();
  await expect(studio.figure("Examples")).toHaveText("2");

  await studio.drop({ "words.csv": "prompt,response,rating\nQ0,A,meh\nQ1,A,wow\nQ2,A,ugh\n" });
  await studio.button("rating").click();
  await studio.field("“wow” is worth").fill("11");
  await studio.button("Apply").click();
  // The others keep the 1 and the 3 that were proposed.
  await expect(studio.figure("Mean label")).toHaveText("5.00");
  await expect(page.getByText("wow is 11")).toBeVisible();
});
