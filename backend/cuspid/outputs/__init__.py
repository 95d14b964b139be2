"""What leaves the clinic: gums, printable stage models, the report and the video."""
