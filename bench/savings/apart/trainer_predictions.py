"""Trainer downloads every logit of an evaluation, whose metric needs only the largest of each."""

import tempfile

import pair
import torch
from transformers import EvalPrediction, Trainer, TrainingArguments

STEPS = 24
fixed = pair.begin()
torch.manual_seed(0)


class Tagger(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.scores = torch.nn.Embedding(512, 8192, device="cuda")

    def forward(self, tokens: torch.Tensor, labels: torch.Tensor) -> dict[str, torch.Tensor]:
        logits = self.scores(tokens)
        return {"loss": logits.mean(), "logits": logits}


def mean_choice(result: EvalPrediction) -> dict[str, float]:
    chosen = result.predictions if fixed else result.predictions.argmax(-1)
    return {"choice": float(chosen.mean())}


with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(
        folder, eval_accumulation_steps=1, report_to=[], disable_tqdm=True
    )
    trainer = Trainer(
        model=Tagger(),
        args=arguments,
        compute_metrics=mean_choice,
        preprocess_logits_for_metrics=(lambda logits, _: logits.argmax(-1)) if fixed else None,
    )
    data = [{"tokens": row, "labels": row} for row in torch.randint(512, (8 * STEPS, 8))]
    pair.start()
    metrics = trainer.evaluate(data)  # PITFALL
pair.stop(metrics["eval_choice"])
