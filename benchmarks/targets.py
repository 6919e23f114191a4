"""One case from each benchmark of speed that `default_job` does not cover, in about a minute."""

from tempfile import TemporaryDirectory

from benchmarks import glm, least_squares, logistic, reading, speed

ROWS = 1_000_000

if __name__ == "__main__":
    speed.adult(ROWS, 3)
    speed.levels(ROWS, 3)
    speed.whole_command(ROWS, 1)
    with TemporaryDirectory() as folder:
        reading.compare_wide(100, 2_000, folder)
    glm.speed()
    least_squares.heading(ROWS)
    least_squares.compare(*next(least_squares.tables(ROWS)))
    print("Target: 5 times as fast")
    logistic.wide_speed()
