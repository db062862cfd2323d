"""The compiled core that runs any game written as `Rules`.

`numba_internals`, `linking` and `shortcuts` hook into Numba. A hook stays only if correct results
need it, or if it is worth 10% of a figure of benchmarks/speed. This is the cost of switching each
off, with pairs of figures for Fortress and Fortify:

    No reference counts                       82%, 53% fewer steps
    `noalias` routines                        21%, 27% fewer
    Routines not forced inline                24%, 19% fewer
    No vector code for short loops            6%, 26% fewer
    An element's address                      48%, 20% fewer, and no atomics
    Rules optimised only in their kernels     A first step takes about 50% longer
    Fewer passes, and remembered signatures   A graph network's first move takes 18% longer
    Calling entry points directly             One game makes half as many steps
    Loading the cache without the compiler    A first step takes 0.35 s longer
    Our own cache key                         Every process compiles again
"""
