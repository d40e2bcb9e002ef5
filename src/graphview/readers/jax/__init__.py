"""Live modules of Flax NNX, Flax Linen and Equinox, by way of the HLO that JAX lowers them to."""
