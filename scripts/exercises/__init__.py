"""Turns an exercise in Exercism's layout into honest and hollow work.

`exercise` makes the kinds of work. Each language's module reads and writes that language's source for it.
"""
