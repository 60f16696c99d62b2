"""Results in the forms that people open."""
