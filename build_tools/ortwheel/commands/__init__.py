"""One module a command. Each only turns arguments into values, and calls the steps."""
