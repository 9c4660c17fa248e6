"""What a rule or a command runs: read the inputs, call the library, write the outputs."""
