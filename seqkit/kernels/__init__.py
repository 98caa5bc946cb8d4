"""Fused recurrence: a whole sequence forward, and a whole sequence backward.

`recurrence` is the way in. It gives one of the `passes` as a `calls.Routine`. A pass deals its batch out to the `crew`,
which runs the time `loops`. Those call `matmul` and one of the `cells`, all written with `vectors`.
"""
