"""One module for each format that can be run, as `runtime.contract` describes."""
