"""Independent jobs, run on local processes or a Dask cluster."""
