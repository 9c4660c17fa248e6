"""What each command does: read the inputs, call the library, write the outputs."""
