"""Sweeps: many settings and seeds of one experiment, the folder of their results, and its readers.

`sweep_file` reads a file into a `Plan` of `Setting`s, and `launch` does the runs that the folder lacks. What
differs between `training` and `prediction` is in those two files. `candidates` reads the results back, for
`ranking` and `tables`.
"""
