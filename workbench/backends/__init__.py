"""The places where a program is built and run, with one folder for each."""
