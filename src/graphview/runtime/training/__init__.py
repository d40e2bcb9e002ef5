"""What a backward pass shows, for any framework that offers a `Trainer`."""
