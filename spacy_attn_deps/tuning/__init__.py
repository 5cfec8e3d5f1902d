"""When a model learned its syntactic heads: fine-tuning, checkpoints and the Trainer's callback."""
