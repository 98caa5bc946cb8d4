"""The one training path: `train` plans a task, fits each fold, and concludes with a run."""
