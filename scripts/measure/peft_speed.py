"""For scale: a reward step of SmolLM2-135M in PyTorch and PEFT on the CPU, with rank 8 on q and v.

python -m scripts.measure.peft_speed
"""

import statistics
import time

import torch
import transformers
from peft import LoraConfig, get_peft_model

SEQUENCES, LENGTH, ROUNDS = 4, 128, 5


def main() -> None:
    transformers.logging.set_verbosity_error()
    base = transformers.AutoModelForSequenceClassification.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M-Instruct", num_labels=1, dtype=torch.float32
    )
    model = get_peft_model(base, LoraConfig(task_type="SEQ_CLS", r=8, target_modules=["q_proj", "v_proj"]))
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5)
    ids = torch.randint(10, base.config.vocab_size, (SEQUENCES, LENGTH))
    times = []
    for _ in range(1 + ROUNDS):
        started = time.perf_counter()
        chosen, rejected = model(input_ids=ids).logits.view(-1, 2).T
        torch.nn.functional.softplus(rejected - chosen).mean().backward()
        optimiser.step()
        optimiser.zero_grad()
        times.append(time.perf_counter() - started)
    print(f"{SEQUENCES * LENGTH / statistics.median(times[1:]):.0f} tokens a second")


if __name__ == "__main__":
    main()
