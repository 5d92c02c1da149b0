"""Running a plan on platforms, and turning what the workers record into results."""
