"""Where the starter's files live."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
MODEL = ROOT / "public" / "starter"
SAMPLES = ROOT / "public" / "samples"
REWARD_WORDS = ROOT / "src" / "rewards" / "negotiation-words.json"
