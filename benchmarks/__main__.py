"""`python -m benchmarks`."""

from benchmarks.run import main

if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
