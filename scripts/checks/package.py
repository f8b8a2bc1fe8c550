"""Installs Merit elsewhere, from a tarball and from a git URL, and sees it serve the studio and train.

The README's library example is run as it is written: in Node from each, and in a fresh Vite app.

python -m scripts.checks.package
"""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from huggingface_hub import hf_hub_download

from scripts.checks.harness import ROOT, SCORE_TOLERANCE, expect, run

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
PAIRS = "".join((ROOT / "public/samples/pairs.jsonl").read_text().splitlines(keepends=True)[:20])


def copy_as_repository(folder: Path) -> Path:
    """The working tree as a fresh clone would have it: nothing installed and nothing built."""
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=check", "-c", "user.email=check@example.invalid"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "--message=Copy"]):
        run("git", *step, cwd=folder)
    return folder


@contextmanager
def serving(merit: Path) -> Iterator[str]:
    with subprocess.Popen([merit, "--port=0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def fetch(url: str) -> bytes:
    with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
        return bytes(response.read())


def check_installed(how: str, merit: Path, folder: Path) -> None:
    with serving(merit) as url:
        assets = re.findall(r'(?:src|href)="\./([^"]+)"', fetch(url).decode())
        served = all(fetch(url + path) for path in [*assets, "starter/model.safetensors"])
        expect(served and any(path.endswith(".js") for path in assets), f"{how}: merit serves the studio")
        (folder / "pairs.jsonl").write_bytes(b"\n".join(fetch(url + "samples/pairs.jsonl").splitlines()[:8]))
    run(merit, "train", "--model=starter", "--data=pairs.jsonl", "--out=run", "--val-fraction=0", cwd=folder)
    printed = run(merit, "score", "--adapter=run", "--data=pairs.jsonl", cwd=folder)
    lead = sum(line["chosen"] - line["rejected"] for line in map(json.loads, printed.splitlines()))
    expect(lead > 0, f"{how}: merit trains, and then prefers the chosen responses")


def example() -> str:
    return str(re.findall(r"```js\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0])


def install(folder: Path, *packages: str | Path) -> Path:
    folder.mkdir()
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", *packages, cwd=folder)
    return folder


def check_in_node(how: str, folder: Path) -> float:
    """Its ending at all shows that a finished program exits."""
    (folder / "pairs.jsonl").write_text(PAIRS)
    (folder / "example.js").write_text(example())
    score = float(run("node", "example.js", cwd=folder))
    (folder / "row.jsonl").write_text('{"prompt": "Would you take 40?", "response": "I can do 55."}')
    printed = run("npx", "merit", "score", "--adapter=reward", "--data=row.jsonl", cwd=folder)
    expect(
        score != 0 and score == json.loads(printed)["score"],
        f"{how}: the example scores {score}, as the command does",
    )
    return score


def check_types_and_import(folder: Path) -> None:
    wrong = "// @ts-expect-error\nnew RewardTrainer({ args: { outputDir: 'x', learningRate: 'high' } });\n"
    (folder / "example.ts").write_text(example() + wrong)
    for resolution in ("--module nodenext", "--module esnext --moduleResolution bundler"):
        flags = f"--strict --noEmit --target es2023 {resolution}".split()
        run(ROOT / "node_modules/.bin/tsc", *flags, "example.ts", cwd=folder)
    lasting = "process.getActiveResourcesInfo().filter((kind) => !/Req/.test(kind))"
    program = f"await import('merit-studio'); console.log({lasting}.length)"
    expect(
        run("node", "--input-type=module", "--eval", program, cwd=folder).strip() == "0",
        "importing starts nothing",
    )


def check_in_page(folder: Path, want: float) -> None:
    (folder / "index.html").write_text('<script type="module" src="example.ts"></script>')
    (folder / "example.ts").write_text(example())
    (folder / "public").mkdir()
    (folder / "public/pairs.jsonl").write_text(PAIRS)
    run("npx", "vite", "build", cwd=folder)
    (snapshot,) = {Path(hf_hub_download(MODEL, name)).parent for name in MODEL_FILES}
    score = float(run("node", "scripts/checks/page-example.js", folder / "dist", MODEL, snapshot))
    expect(
        abs(score - want) < SCORE_TOLERANCE, f"in a fresh Vite app: the example scores {score}, as in Node"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        clone = copy_as_repository(scratch / "clone")
        tarball = clone / run("npm", "pack", "--silent", cwd=clone).split()[-1]

        folder = scratch / "global"
        folder.mkdir()
        run("npm", "install", "--global", f"--prefix={folder}", tarball, cwd=folder)
        check_installed("from a tarball, globally", folder / "bin" / "merit", folder)

        folder = install(scratch / "app", tarball, "vite")
        score = check_in_node("from a tarball", folder)
        check_types_and_import(folder)
        check_in_page(folder, score)

        folder = install(scratch / "project", f"git+{clone.as_uri()}")
        check_installed("from a git URL, in a project", folder / "node_modules" / ".bin" / "merit", folder)
        check_in_node("from a git URL", folder)


if __name__ == "__main__":
    main()
