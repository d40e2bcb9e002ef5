"""Archives from `torch.export.save`, read from their JSON without PyTorch or pickle."""
